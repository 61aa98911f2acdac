//! Turns the fuzzer's bytes into choices. Zeros, and an input that has run out, choose the first.

use arbitrary::{Arbitrary, Unstructured};
use dlport::abi::{DLDataType, DLDataTypeCode};

use crate::codes::FAMILIES;

pub struct Input<'a>(Unstructured<'a>);

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn any<T: Arbitrary<'a>>(&mut self) -> T {
        self.0.arbitrary().expect("numbers are padded with zeros")
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.0.choose_index(end).expect("there is a choice")
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    /// `usual`, or now and then anything.
    pub fn mostly<T: Arbitrary<'a>>(&mut self, usual: T) -> T {
        if self.one_in(32) { self.any() } else { usual }
    }

    /// Up to `most` bytes.
    pub fn bytes(&mut self, most: usize) -> &'a [u8] {
        let len = self.below(most + 1).min(self.0.len());
        self.0.bytes(len).expect("that many are left")
    }

    /// A number beside a power of two of either sign, where sums and products start to overflow.
    pub fn edge(&mut self) -> i64 {
        let power = self.pick(&[1i64, -1]) << self.below(64);
        power.wrapping_add(self.pick(&[0, -1, 1, -2, 2, -8, -9]))
    }

    /// A dtype that is usually valid.
    pub fn dtype(&mut self) -> DLDataType {
        // Only the integers and floats come in many widths.
        let choices = self.pick(&[3, FAMILIES.len()]);
        let code = self.below(choices);
        let bits = self.pick(FAMILIES[code].widths);
        let lanes = self.pick(&[1, 1, 1, 1, 1, 2, 3, 4]);
        DLDataType {
            code: DLDataTypeCode(self.mostly(code as u8)),
            bits: self.mostly(bits),
            lanes: self.mostly(lanes),
        }
    }

    /// A shape and strides that are mostly small and often dense, with an edge here and there.
    pub fn axes(&mut self, rank: usize) -> (Vec<i64>, Vec<i64>) {
        let (mut shape, mut strides) = (vec![0; rank], vec![0; rank]);
        let mut dense = 1i64;
        for axis in (0..rank).rev() {
            shape[axis] = match self.below(32) {
                0..12 => 1,
                12..28 => 2 + self.below(4) as i64,
                28 => 0,
                _ => self.edge(),
            };
            strides[axis] = match self.below(16) {
                0..10 => dense,
                10 => dense.wrapping_neg(),
                11..14 => i64::from(self.any::<i8>()),
                _ => self.edge(),
            };
            dense = dense.wrapping_mul(shape[axis]);
        }
        (shape, strides)
    }
}
