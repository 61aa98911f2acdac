//! Keeps bytes that others wrote from becoming invalid `bool`s.

use core::slice;

use heapless::Vec;

use super::Place;
use super::cursor::{Cursor, Wheel};
use crate::{Error, ErrorKind};

/// Visiting repeats is worth it up to this many steps for each byte of the span.
const STEPS_PER_BYTE: usize = 64;

/// Evenly spaced elements, counted upwards.
#[derive(Clone, Copy)]
struct Run {
    extent: usize,
    spacing: usize,
}

/// Which of the `len` positions in a span the runs reach, each given once.
#[cfg(feature = "alloc")]
fn addressed(runs: &[Run], len: usize) -> Result<impl Iterator<Item = usize> + use<>, Error> {
    let mut reached = alloc::vec::Vec::new();
    reached
        .try_reserve_exact(len)
        .map_err(|_| ErrorKind::OutOfMemory { bytes: len })?;
    reached.extend((0..len).map(|position| position == 0));
    for run in runs {
        let cells = core::cell::Cell::from_mut(reached.as_mut_slice()).as_slice_of_cells();
        // Each pass doubles how many of the run's indices are taken into account.
        let mut done = 1;
        while done < run.extent {
            let more = done.min(run.extent.wrapping_sub(done));
            for (to, from) in cells
                .iter()
                .skip(more.wrapping_mul(run.spacing))
                .zip(cells)
                .rev()
            {
                to.set(to.get() | from.get());
            }
            done = done.wrapping_add(more);
        }
    }
    Ok(reached
        .into_iter()
        .enumerate()
        .filter_map(|(position, reached)| reached.then_some(position)))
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

    /// Checks that every addressed byte is 0 or 1. Gaps are not read.
    ///
    /// The time is bounded by the span, or by `spare_steps` if that is more.
    ///
    /// # Safety
    /// The dtype must be of code `Bool`, and the elements valid for reads.
    pub(crate) unsafe fn check_bools(&self, spare_steps: usize) -> Result<(), Error> {
        if self.layout.is_empty() {
            return Ok(());
        }
        let size = usize::from(self.layout.dtype().lanes());
        let all_runs = self.distinct_runs();
        let (row_len, runs) = match all_runs.as_slice() {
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
                .byte_len()
                .saturating_mul(STEPS_PER_BYTE)
                .max(spare_steps)
        {
            #[cfg(not(feature = "alloc"))]
            return Err(ErrorKind::EntangledBools { steps }.into());
            #[cfg(feature = "alloc")]
            return addressed(
                &all_runs,
                self.layout.byte_len().checked_div(size).unwrap_or(0),
            )?
            .try_for_each(|position| {
                // SAFETY: this is one of the elements, which the caller lets us read.
                unsafe {
                    self.check_row(
                        self.lowest().wrapping_add(position.wrapping_mul(size)),
                        size,
                    )
                }
            });
        }
        let wheels = runs
            .iter()
            .map(|run| Wheel::new(run.extent, run.spacing.wrapping_mul(size) as isize));
        // SAFETY: the runs address exactly the tensor's elements, which the caller lets us read, and
        // a row is neighbouring elements with no gap.
        Cursor::<N>::new(self.lowest(), rows, wheels)
            .try_for_each(|start| unsafe { self.check_row(start, row_len) })
    }

    /// # Safety
    /// The bytes must be valid for reads.
    #[inline]
    unsafe fn check_row(&self, start: *const u8, len: usize) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        let row = unsafe { slice::from_raw_parts(start, len) };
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

    pub(crate) const fn new(start: *mut u8, len: usize) -> Self {
        Self { start, len }
    }

    /// All the bytes of a tensor of `bool`s without overlap, which must have no gaps either.
    pub(crate) fn of<const N: usize>(place: &Place<N>) -> Result<Self, Error> {
        let len = place
            .layout
            .len()
            .wrapping_mul(place.layout.dtype().lanes().into());
        if len != place.layout.byte_len() {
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
