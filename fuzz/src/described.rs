//! Judges a description in 128-bit arithmetic, and finds its elements without dlport.

use std::ops::{Range, RangeInclusive};

use dlport::Raw;
use dlport::abi::DLDataType;
use dlport::capped::{Layout, View};

const MAX: i128 = isize::MAX as i128;

/// A valid dtype and extents that are not negative, with any strides and offset.
#[derive(Clone, Debug)]
pub struct Described {
    pub dtype: DLDataType,
    pub padded: bool,
    pub shape: Vec<i64>,
    pub strides: Vec<i64>,
    pub byte_offset: i128,
}

impl Described {
    /// The numbers of the errors for a count, distance, size or offset that overflows.
    pub const OVERFLOWS: RangeInclusive<i32> = 13..=16;

    /// What a layout says of itself.
    pub fn of<const N: usize>(layout: &Layout<N>) -> Self {
        Self {
            dtype: layout.dtype().into(),
            padded: layout.dtype().is_padded(),
            shape: layout.shape().iter().map(|&extent| extent as i64).collect(),
            strides: layout.strides().to_vec(),
            byte_offset: layout.byte_offset() as i128,
        }
    }

    /// The dense, row-major strides of a shape, exact unless its count overflows.
    pub fn row_major(shape: &[i64]) -> Vec<i64> {
        let count = |axes: &[i64]| axes.iter().fold(1i64, |n, &e| n.saturating_mul(e.max(1)));
        Vec::from_iter((1..=shape.len()).map(|finer| count(&shape[finer..])))
    }

    fn axes(&self) -> impl DoubleEndedIterator<Item = (i128, i128)> {
        (self.shape.iter().zip(&self.strides)).map(|(&e, &s)| (e.into(), s.into()))
    }

    pub fn count(&self) -> i128 {
        self.axes()
            .fold(1, |n, (extent, _)| n.saturating_mul(extent))
    }

    /// The bits from one element to the next.
    pub fn pitch(&self) -> i128 {
        let bits = i128::from(self.dtype.bits) * i128::from(self.dtype.lanes);
        if self.padded { (bits + 7) & !7 } else { bits }
    }

    pub fn is_packed(&self) -> bool {
        self.pitch() % 8 != 0
    }

    pub fn is_contiguous(&self) -> bool {
        let mut axes = self.axes().zip(Self::row_major(&self.shape));
        self.count() == 0
            || axes.all(|((extent, stride), dense)| extent == 1 || stride == dense.into())
    }

    /// The addressed bytes, or `None` if it is past a limit.
    pub fn span(&self) -> Option<Range<i128>> {
        if self.byte_offset > MAX || self.count() > MAX {
            return None;
        }
        if self.count() == 0 {
            return Some(0..0);
        }
        let (mut low, mut high) = (0, 1);
        for (extent, stride) in self.axes() {
            let reach = (extent - 1) * stride;
            (low, high) = (low + reach.min(0), high + reach.max(0));
        }
        let limit_in_bits = if self.is_packed() { MAX } else { MAX * 8 };
        if (high - low).saturating_mul(self.pitch()) > limit_in_bits {
            return None;
        }
        let start = self.byte_offset + ((low * self.pitch()) >> 3);
        let end = self.byte_offset + ((high * self.pitch() + 7) >> 3);
        (end <= MAX).then_some(start..end)
    }

    /// The index of the `n`th element in row-major order, and its first bit from the base pointer.
    pub fn nth(&self, mut n: usize) -> (Vec<usize>, i128) {
        let (mut index, mut bit) = (vec![0; self.shape.len()], self.byte_offset * 8);
        for (step, (extent, stride)) in index.iter_mut().rev().zip(self.axes().rev()) {
            (*step, n) = (n % extent as usize, n / extent as usize);
            bit += *step as i128 * stride * self.pitch();
        }
        (index, bit)
    }

    /// The first 16 elements and the last 16, as [`nth`](Self::nth) gives them.
    pub fn samples(&self) -> impl Iterator<Item = (Vec<usize>, i128)> {
        let count = self.count() as usize;
        let from_both_ends = move |n| if n % 2 == 0 { n / 2 } else { count - 1 - n / 2 };
        (0..count.min(32)).map(move |n| self.nth(from_both_ends(n)))
    }

    pub fn assert_layout<const N: usize>(&self, layout: &Layout<N>) {
        let dtype = layout.dtype();
        assert_eq!(DLDataType::from(dtype), self.dtype);
        assert_eq!(
            dtype.size(),
            (!self.is_packed()).then_some(self.pitch() as usize / 8)
        );
        let shape = Vec::from_iter(layout.shape().iter().map(|&extent| extent as i64));
        assert_eq!((&shape, layout.strides()), (&self.shape, &self.strides[..]));
        assert_eq!(layout.byte_offset() as i128, self.byte_offset);
        assert_eq!(layout.len() as i128, self.count());
        assert_eq!(layout.is_contiguous(), self.is_contiguous(), "{self:?}");
        let Range { start, end } = layout.byte_span();
        assert_eq!(Some(start as i128..end as i128), self.span(), "{self:?}");
    }

    /// Checks what a view reads. Its base pointer must be `base` bytes into `memory`.
    pub fn assert_reads<const N: usize>(&self, view: &View<'_, Raw, N>, memory: &[u8], base: i128) {
        let byte = |bit: i128| (base + (bit >> 3)) as usize;
        for (index, first) in self.samples() {
            if !self.is_packed() {
                let expected = &memory[byte(first)..byte(first + self.pitch())];
                assert_eq!(
                    view.get_bytes(&index).unwrap().as_ptr_range(),
                    expected.as_ptr_range()
                );
            }
            let bits = i128::from(self.dtype.bits);
            for lane in [0, self.dtype.lanes - 1].into_iter().filter(|_| bits < 8) {
                let start = first + i128::from(lane) * bits;
                let expected = (start..start + bits).rfold(0, |value, bit| {
                    value << 1 | memory[byte(bit)] >> (bit & 7) & 1
                });
                assert_eq!(view.get_bits(&index, lane), Ok(expected), "{self:?}");
            }
        }
        let span = self.span().unwrap();
        let whole = match self.count() {
            0 => &[],
            _ => &memory[byte(span.start * 8)..byte(span.end * 8)],
        };
        assert!(view.as_bytes().ok() == self.is_contiguous().then_some(whole));
    }
}
