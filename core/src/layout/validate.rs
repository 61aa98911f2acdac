//! The one validator of shapes and strides. It works on slices, so every rank cap shares it.

use heapless::vec::VecView;

use crate::{DType, Error, ErrorKind};

const MAX: usize = isize::MAX as usize;

/// What a layout holds beside its axes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Summary {
    pub(super) dtype: DType,
    pub(super) byte_offset: isize,
    pub(super) len: usize,
    pub(super) span_start: isize,
    pub(super) span_end: isize,
    pub(super) contiguous: bool,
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
            contiguous: true,
        }
    }
}

/// A layout of any rank cap that starts with no axes, is filled in, and is then validated in place.
pub(crate) struct Draft<'a> {
    summary: &'a mut Summary,
    shape: &'a mut VecView<usize>,
    strides: &'a mut VecView<i64>,
}

#[inline]
pub(crate) fn check_rank(expected: usize, found: usize) -> Result<(), Error> {
    if expected == found {
        Ok(())
    } else {
        Err(ErrorKind::RankMismatch { expected, found }.into())
    }
}

impl<'a> Draft<'a> {
    #[inline]
    pub(super) fn new(
        summary: &'a mut Summary,
        shape: &'a mut VecView<usize>,
        strides: &'a mut VecView<i64>,
    ) -> Self {
        Self {
            summary,
            shape,
            strides,
        }
    }

    #[inline]
    pub(crate) fn check_room(&self, rank: usize) -> Result<(), Error> {
        let cap = self.shape.capacity();
        if rank > cap {
            Err(ErrorKind::RankAboveCap { rank, cap }.into())
        } else {
            Ok(())
        }
    }

    /// Adds an axis, for which the caller has checked that there is room.
    // A call would force the draft into memory.
    #[inline(always)]
    pub(crate) fn push(&mut self, extent: usize, stride: i64) {
        let _ = self.shape.push(extent);
        let _ = self.strides.push(stride);
    }

    #[inline]
    pub(super) fn extend(
        &mut self,
        rank: usize,
        axes: impl Iterator<Item = (usize, i64)>,
    ) -> Result<(), Error> {
        self.check_room(rank)?;
        axes.for_each(|(extent, stride)| self.push(extent, stride));
        Ok(())
    }

    #[inline]
    pub(super) fn set_axes(&mut self, shape: &[usize], strides: &[i64]) -> Result<(), Error> {
        check_rank(shape.len(), strides.len())?;
        self.extend(
            shape.len(),
            shape.iter().copied().zip(strides.iter().copied()),
        )
    }

    #[inline]
    fn set_shape(&mut self, shape: &[usize]) -> Result<(), Error> {
        self.extend(shape.len(), shape.iter().map(|&extent| (extent, 0)))
    }

    #[inline]
    pub(crate) fn set_row_major(&mut self, shape: &[usize]) -> Result<(), Error> {
        self.set_shape(shape)?;
        self.make_row_major();
        Ok(())
    }

    pub(super) fn set_column_major(&mut self, shape: &[usize]) -> Result<(), Error> {
        self.set_shape(shape)?;
        make_dense(self.axes_mut());
        Ok(())
    }

    #[inline]
    pub(crate) fn make_row_major(&mut self) {
        make_dense(self.axes_mut().rev());
    }

    #[inline]
    pub(super) fn axes_mut(&mut self) -> impl DoubleEndedIterator<Item = (&usize, &mut i64)> {
        self.shape.iter().zip(self.strides.iter_mut())
    }

    /// Establishes the invariants of `Layout`, and gives its element count and span.
    #[inline]
    pub(crate) fn validate(
        self,
        dtype: DType,
        byte_offset: isize,
    ) -> Result<(usize, core::ops::Range<isize>), Error> {
        let summary = self.summary;
        summary.dtype = dtype;
        summary.byte_offset = byte_offset;
        summarise(summary, self.shape, self.strides)?;
        Ok((summary.len, summary.span_start..summary.span_end))
    }
}

/// Gives dense strides to axes that come finest first.
// The product wraps only if the count does, which validation refuses, or the tensor is empty.
#[inline]
fn make_dense<'a>(axes: impl Iterator<Item = (&'a usize, &'a mut i64)>) {
    let mut finer = 1usize;
    for (&extent, stride) in axes {
        *stride = finer as i64;
        finer = finer.wrapping_mul(extent.max(1));
    }
}

/// Fills in the count, span and contiguity.
fn summarise(summary: &mut Summary, shape: &[usize], strides: &[i64]) -> Result<(), Error> {
    let fault = match measure(summary, shape, strides) {
        Ok(()) => return Ok(()),
        Err(fault) => fault,
    };
    // Measuring stops at an extent of 0 too. An empty tensor's other numbers address nothing.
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
    if !empty {
        return Err(fault.into());
    }
    *summary = Summary {
        len: 0,
        span_start: 0,
        span_end: 0,
        contiguous: true,
        ..*summary
    };
    Ok(())
}

#[inline]
fn measure(summary: &mut Summary, shape: &[usize], strides: &[i64]) -> Result<(), ErrorKind> {
    let mut len = 1usize;
    let mut contiguous = true;
    // In elements: from the lowest to just past the highest, and from the lowest to element 0.
    let (mut covered, mut below) = (1usize, 0usize);
    for (axis, (&extent, &stride)) in shape.iter().zip(strides).enumerate().rev() {
        if extent == 1 {
            continue;
        }
        contiguous &= stride == len as i64;
        len = (len.checked_mul(extent).filter(|&len| len as isize > 0))
            .ok_or(ErrorKind::CountOverflow { axis, extent })?;
        let reach = (isize::try_from(stride).ok())
            .and_then(|stride| stride.unsigned_abs().checked_mul(extent.wrapping_sub(1)))
            .filter(|&reach| reach <= MAX.wrapping_sub(covered))
            .ok_or(ErrorKind::StrideOverflow { axis, stride })?;
        covered = covered.wrapping_add(reach);
        if stride < 0 {
            below = below.wrapping_add(reach);
        }
    }

    let Summary {
        dtype, byte_offset, ..
    } = *summary;
    let size = dtype.size();
    let unit = size.unwrap_or(dtype.element_bits());
    let total = (covered.checked_mul(unit).filter(|&total| total <= MAX)).ok_or(
        ErrorKind::SizeOverflow {
            elements: covered,
            dtype,
        },
    )?;
    let mut below = below.wrapping_mul(unit);
    let mut above = total.wrapping_sub(below);
    if size.is_none() {
        (below, above) = (below.div_ceil(8), above.div_ceil(8));
    }
    let (span_start, span_end) = (byte_offset.checked_sub(below as isize))
        .zip(byte_offset.checked_add(above as isize))
        .ok_or(ErrorKind::OffsetOverflow {
            byte_offset: byte_offset as u64,
        })?;
    *summary = Summary {
        dtype,
        byte_offset,
        len,
        span_start,
        span_end,
        contiguous,
    };
    Ok(())
}
