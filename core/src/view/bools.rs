//! Keeps bytes that others wrote from becoming invalid `bool`s.

use core::slice;

use heapless::Vec;

use super::Place;
use super::cursor::{Cursor, Wheel};
use crate::{Error, ErrorKind};

/// A check may take this many steps for each byte of the span, or `FREE_STEPS` if that is more.
const STEPS_PER_BYTE: usize = 64;
const FREE_STEPS: usize = 1 << 20;

/// Evenly spaced elements, counted upwards.
#[derive(Clone, Copy)]
struct Run {
    extent: usize,
    spacing: usize,
}

impl<const N: usize> Place<N> {
    /// Axes that address the same set of elements with fewer repeats, finest first.
    ///
    /// Broadcast axes vanish, and an axis that only slides a finer one along itself lengthens it.
    fn distinct_runs(&self) -> Vec<Run, N> {
        let mut runs = Vec::<Run, N>::new();
        for (_, extent, stride) in self.layout.axes_by_stride().filter(|axis| axis.2 != 0) {
            let spacing = (stride as isize).unsigned_abs();
            let slid = runs.iter_mut().find_map(|run| {
                let shift = spacing.checked_div(run.spacing)?;
                (spacing.is_multiple_of(run.spacing) && shift <= run.extent).then_some((run, shift))
            });
            match slid {
                // The run still lies in the span, so this cannot wrap.
                Some((run, shift)) => {
                    run.extent = run
                        .extent
                        .wrapping_add(shift.wrapping_mul(extent.wrapping_sub(1)))
                }
                None => drop(runs.push(Run { extent, spacing })),
            }
        }
        runs
    }

    /// Checks that every addressed byte is 0 or 1, in time bounded by the span. Gaps are not read.
    ///
    /// # Safety
    /// The dtype must be of code `Bool`, and the elements valid for reads.
    pub(crate) unsafe fn check_bools(&self) -> Result<(), Error> {
        if self.layout.is_empty() {
            return Ok(());
        }
        let size = usize::from(self.layout.dtype().lanes());
        let runs = self.distinct_runs();
        let (row_len, runs) = match runs.as_slice() {
            [Run { extent, spacing: 1 }, coarser @ ..] => (size.wrapping_mul(*extent), coarser),
            all => (size, all),
        };
        // At most the element count, since merging axes never multiplies them.
        let rows = runs
            .iter()
            .fold(1usize, |rows, run| rows.wrapping_mul(run.extent));
        let steps = rows.saturating_mul(row_len);
        if steps
            > self
                .layout
                .span_len()
                .saturating_mul(STEPS_PER_BYTE)
                .max(FREE_STEPS)
        {
            return Err(ErrorKind::EntangledBools { steps }.into());
        }
        let wheels = runs
            .iter()
            .map(|run| Wheel::new(run.extent, run.spacing.wrapping_mul(size) as isize));
        for start in Cursor::<N>::new(self.lowest(), rows, wheels) {
            // SAFETY: the runs address exactly the tensor's elements, which the caller lets us
            // read, and a row is neighbouring elements with no gap.
            let row = unsafe { slice::from_raw_parts(start, row_len) };
            // A loop with no early exit vectorises, so the culprit is sought only if there is one.
            if row.iter().fold(0, |seen, byte| seen | byte) > 1
                && let Some(culprit) = row.iter().find(|&&byte| byte > 1)
            {
                let byte_offset = core::ptr::from_ref(culprit)
                    .addr()
                    .wrapping_sub(self.data.addr()) as isize;
                return Err(ErrorKind::InvalidBool {
                    byte_offset,
                    value: *culprit,
                }
                .into());
            }
        }
        Ok(())
    }

    /// Turns every addressed byte above 1 into `true`.
    ///
    /// # Safety
    /// The dtype must be of code `Bool`, and the elements valid for reads and writes.
    pub(super) unsafe fn mend_bools(&self) {
        let len = usize::from(self.layout.dtype().lanes());
        for start in Cursor::over(self, len) {
            // SAFETY: these are the bytes of one element, which the caller lets us write.
            unsafe { Bools { start, len }.mend() };
        }
    }
}

/// Bytes that Rust holds as `bool`s while someone else may write them.
#[derive(Clone, Copy)]
pub(crate) struct Bools {
    start: *mut u8,
    len: usize,
}

impl Bools {
    pub(crate) const NONE: Self = Self {
        start: core::ptr::null_mut(),
        len: 0,
    };

    /// All the bytes of a tensor of `bool`s without overlap, which must have no gaps either.
    pub(crate) fn of<const N: usize>(place: &Place<N>) -> Result<Self, Error> {
        let len = place
            .layout
            .len()
            .wrapping_mul(place.layout.dtype().lanes().into());
        if len != place.layout.span_len() {
            place.layout.check_contiguous()?;
        }
        Ok(Self {
            start: place.lowest(),
            len,
        })
    }

    /// Turns every byte above 1 into `true`, as C reads it.
    ///
    /// # Safety
    /// The bytes must be valid for reads and writes, and in no other use.
    #[inline]
    pub(crate) unsafe fn mend(self) {
        for offset in 0..self.len {
            // SAFETY: the offset is within the bytes that the caller vouches for.
            let byte = unsafe { &mut *self.start.add(offset) };
            *byte = u8::from(*byte != 0);
        }
    }
}
