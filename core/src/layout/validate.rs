//! The one validator of shapes and strides: it works on slices, so every rank cap shares it.

use crate::{DType, Error, ErrorKind};

pub(super) const NO_GAP: u8 = u8::MAX;

/// What a layout holds beside its axes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Summary {
    pub(super) dtype: DType,
    pub(super) byte_offset: isize,
    pub(super) len: usize,
    pub(super) span_start: isize,
    pub(super) span_end: isize,
    /// The last axis that is not dense and row-major, or `NO_GAP`, and its stride.
    pub(super) gap_axis: u8,
    pub(super) gap_stride: isize,
}

impl Summary {
    // A constant would be copied in as a block, by way of a temporary on the stack.
    #[inline]
    pub(super) const fn one_byte() -> Self {
        Self {
            dtype: DType::U8,
            byte_offset: 0,
            len: 1,
            span_start: 0,
            span_end: 1,
            gap_axis: NO_GAP,
            gap_stride: 0,
        }
    }
}

/// What the axes come to, in elements.
pub(super) struct Tally {
    len: usize,
    /// From the lowest element to just past the highest, and from the lowest to element 0.
    covered: isize,
    below: isize,
    gap_axis: u8,
    gap_stride: isize,
}

impl Tally {
    /// The tally of `len` elements that follow one another.
    #[inline(always)]
    pub(super) const fn dense(len: isize) -> Self {
        Self {
            len: len as usize,
            covered: len,
            below: 0,
            gap_axis: NO_GAP,
            gap_stride: 0,
        }
    }

    pub(super) fn of(shape: &[usize], strides: &[i64]) -> Result<Self, Error> {
        let mut empty = false;
        for (axis, &extent) in shape.iter().enumerate() {
            if i64::try_from(extent).is_err() {
                return Err(ErrorKind::ExtentTooLarge {
                    axis,
                    extent: extent as u64,
                }
                .into());
            }
            empty |= extent == 0;
        }
        // An empty tensor's other numbers address nothing.
        if empty {
            return Ok(Self::dense(0));
        }

        let mut tally = Self::dense(1);
        for (axis, (&extent, &stride)) in shape.iter().zip(strides).enumerate().rev() {
            if extent == 1 {
                continue;
            }
            let finer = tally.len as isize;
            let Some(len @ 1..) = finer.checked_mul(extent as isize) else {
                return Err(ErrorKind::CountOverflow { axis, extent }.into());
            };
            let steps = extent.wrapping_sub(1) as isize;
            let far = isize::try_from(stride)
                .ok()
                .and_then(|stride| stride.checked_mul(steps));
            let Some((far, covered)) = far.and_then(|far| {
                Some((far, tally.covered.checked_add_unsigned(far.unsigned_abs())?))
            }) else {
                return Err(ErrorKind::StrideOverflow { axis, stride }.into());
            };
            if tally.gap_axis == NO_GAP && stride as isize != finer {
                (tally.gap_axis, tally.gap_stride) = (axis as u8, stride as isize);
            }
            (tally.len, tally.covered) = (len as usize, covered);
            tally.below = tally.below.wrapping_sub(far.min(0));
        }
        Ok(tally)
    }

    /// Turns elements into bytes, which establishes the invariants of `Layout`.
    #[inline(always)]
    pub(super) fn summary(self, dtype: DType, byte_offset: isize) -> Result<Summary, Error> {
        let Self {
            len,
            covered,
            below,
            gap_axis,
            gap_stride,
        } = self;
        let size = dtype.size();
        let unit = size.unwrap_or(dtype.element_bits()) as isize;
        let Some(total) = covered.checked_mul(unit) else {
            return Err(ErrorKind::SizeOverflow {
                elements: covered as usize,
                dtype,
            }
            .into());
        };
        let mut below = below.wrapping_mul(unit);
        let mut above = total.wrapping_sub(below);
        if size.is_none() {
            unlikely();
            below = (below as usize).div_ceil(8) as isize;
            above = (above as usize).div_ceil(8) as isize;
        }
        let origin = if len == 0 { 0 } else { byte_offset };
        let (Some(span_start), Some(span_end)) =
            (origin.checked_sub(below), origin.checked_add(above))
        else {
            return Err(ErrorKind::OffsetOverflow {
                byte_offset: byte_offset as u64,
            }
            .into());
        };
        Ok(Summary {
            dtype,
            byte_offset,
            len,
            span_start,
            span_end,
            gap_axis,
            gap_stride,
        })
    }
}

/// Keeps the branch that calls it out of the way of the usual one.
#[cold]
#[inline]
pub(crate) const fn unlikely() {}
