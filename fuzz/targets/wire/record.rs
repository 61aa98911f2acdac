//! Writes and reads tensor records, and judges the tensor that a borrower makes of one.

use dlport::Error;
use dlport::abi::{DLDataType, DLDataTypeCode};
use dlport::loan::Borrowed;
use dlport_fuzz::codes::dtype_fault;
use dlport_fuzz::lent::{LINE, LINES, REGION};
use dlport_fuzz::{Described, Input, noise, reached};

use crate::message::{field, put, put_padded, take};

pub const RANK_CAP: usize = 4;

pub const READ: u8 = 0;
pub const WRITE: u8 = 1;
pub const PART: u8 = 2;
pub const INLINE: u8 = 3;

/// Appends a record that is usually sound. A part names `standing`, a slot and a sequence.
pub fn draw(input: &mut Input<'_>, place: u8, standing: (u64, u64), out: &mut Vec<u8>) {
    let flags = place | input.pick(&[0, 0, 0x04, 0x08]) | input.mostly(0u8);
    let (source, position) = match place {
        PART => standing,
        _ => (REGION.into(), (input.below(LINES + 1) * LINE) as u64),
    };
    let mut nudged = |value: u64| match input.below(16) {
        0..13 => value,
        13 | 14 => value.wrapping_add(input.any::<i8>() as u64),
        _ => input.edge() as u64,
    };
    let (source, position, size) = (nudged(source), nudged(position), nudged(48));
    let (dtype, rank) = (input.dtype(), input.below(RANK_CAP + 2));
    out.extend([flags, rank as u8]);
    put(
        out,
        &[
            (source, 2),
            (dtype.code.0.into(), 1),
            (dtype.bits.into(), 1),
        ],
    );
    put(out, &[(dtype.lanes.into(), 2), (position, 8), (size, 4)]);
    let byte_offset = input.pick(&[0, 1, 8]) * input.below(7) as u64;
    put(out, &[(input.mostly(byte_offset), 4), (input.mostly(0), 8)]);
    let (shape, strides) = input.axes(rank);
    for (extent, stride) in shape.into_iter().zip(strides) {
        put(out, &[(extent as u64, 4), (stride as u64, 4)]);
    }
    if place == INLINE {
        put_padded(out, &noise(size.min(200) as usize, 0));
    }
}

pub struct Record<'m> {
    fixed: &'m [u8],
    axes: &'m [u8],
    pub place: u8,
    pub source: u64,
    pub position: u64,
    pub size: usize,
    pub inline: &'m [u8],
}

impl<'m> Record<'m> {
    pub fn read(body: &mut &'m [u8]) -> Result<Self, i32> {
        let fixed = take(body, 32)?;
        if fixed[0] >= 0x20 {
            return Err(103);
        }
        let (place, size) = (fixed[0] & 3, field(fixed, 16, 4) as usize);
        Ok(Self {
            fixed,
            axes: take(body, usize::from(fixed[1]) * 8)?,
            inline: take(body, if place == INLINE { size } else { 0 })?,
            place,
            source: field(fixed, 2, 2),
            position: field(fixed, 8, 8),
            size,
        })
    }

    /// The description, or the error numbers that its refusal may have.
    fn judge(&self, block_len: usize) -> Result<Described, Vec<i32>> {
        let axes = self.axes.chunks(8);
        let described = Described {
            dtype: DLDataType {
                code: DLDataTypeCode(self.fixed[4]),
                bits: self.fixed[5],
                lanes: field(self.fixed, 6, 2) as u16,
            },
            padded: self.fixed[0] & 0x08 != 0,
            shape: axes.clone().map(|axis| field(axis, 0, 4) as i64).collect(),
            strides: axes.map(|axis| (field(axis, 4, 4) as i32).into()).collect(),
            byte_offset: field(self.fixed, 20, 4).into(),
        };
        let mut faults = Vec::from_iter(dtype_fault(described.dtype));
        faults.extend((self.fixed[0] & 0x10 != 0).then_some(126));
        faults.extend((described.shape.len() > RANK_CAP).then_some(8));
        if !faults.is_empty() {
            return Err(faults);
        }
        match described.span() {
            None => Err(Described::OVERFLOWS.collect()),
            Some(span) if span.start < 0 || span.end > block_len as i128 => Err(vec![37]),
            Some(_) => Ok(described),
        }
    }

    pub fn assert_gives(&self, block: &[u8], taken: Result<Borrowed<'_, RANK_CAP>, Error>) {
        let (described, tensor) = match (self.judge(block.len()), taken) {
            (Ok(described), Ok(tensor)) => (described, tensor),
            (Err(faults), Err(error)) if faults.contains(&error.code()) => return,
            (expected, taken) => panic!("{taken:?}, not {expected:?}"),
        };
        described.assert_layout(tensor.layout());
        described.assert_reads(&tensor.raw_view(), block, 0);
        assert_eq!(tensor.is_read_only(), self.place != WRITE);
        let quantisation = (tensor.quantisation())
            .map(|given| u64::from(given.scale_bits()) | (given.zero_point() as u64) << 32);
        assert_eq!(
            quantisation,
            (self.fixed[0] & 0x04 != 0).then(|| field(self.fixed, 24, 8))
        );
        if self.place == PART && described.count() > 0 {
            reached!("a part of a standing loan");
        }
    }
}
