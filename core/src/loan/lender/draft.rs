//! Putting a call together.

use core::num::NonZeroU64;

use super::Ticket;
use super::assemble::{data_of, describe};
use super::memory::writable_block;
use super::slot::{Loans, Slot};
use super::tickets::slot_of;
use crate::capped::{Layout, View, ViewMut};
use crate::loan::link::Link;
use crate::loan::record::{Location, Place};
use crate::loan::regions::Entries;
use crate::loan::wire::{Writer, kind};
use crate::loan::{Cache, Carved, Lend, Limits, Quantisation};
use crate::{Error, ErrorKind, Refused};

/// A call that is being put together, from [`Lender::call`](super::Lender::call).
///
/// Add tensors in the order that the borrower will take them, then [`finish`](Self::finish). A
/// refused tensor leaves the draft as it was. Nothing is lent before `finish`: dropping a draft
/// drops its buffers, and [`cancel`](Self::cancel) gives them back.
#[derive(Debug)]
#[must_use = "nothing is lent until `finish`"]
pub struct Draft<'l, 'm, C, B = Carved, const TENSORS: usize = 8> {
    // The lender in pieces, so that the sizes of its tables stay out of this type.
    pub(super) link: &'l mut Link,
    pub(super) tickets: &'l mut u64,
    pub(super) regions: &'l mut Entries<C>,
    pub(super) slots: &'l mut [Slot<B, TENSORS>],
    pub(super) limits: Limits,
    pub(super) writer: Writer<'m>,
    pub(super) borrower: NonZeroU64,
    pub(super) slot: u8,
    /// The records written, at most `TENSORS`. Each has at most one entry in `loans`.
    pub(super) count: u8,
    pub(super) loans: Loans<B, TENSORS>,
}

impl<'m, C: Cache, B: Lend, const TENSORS: usize> Draft<'_, 'm, C, B, TENSORS> {
    /// Lends the tensor that `layout` describes in `buffer`, to be read.
    ///
    /// # Errors
    /// The layout does not fit the buffer or the wire; the buffer is outside every region, or
    /// overlaps a writable loan; the call is past a [limit](Limits); or the clean hook
    /// failed. The buffer is handed back.
    pub fn read<const N: usize>(
        &mut self,
        buffer: B,
        layout: &Layout<N>,
        quantisation: Option<Quantisation>,
    ) -> Result<(), Refused<B>> {
        let written = self.write_span(data_of(&buffer), layout, quantisation);
        self.keep(buffer, written, Place::Read)
    }

    /// Lends the tensor that `layout` describes in `buffer`, to be read and written. The borrower
    /// may change any byte of the buffer.
    ///
    /// # Errors
    /// As for [`read`](Self::read), or the buffer is shared, overlaps any loan, or shares a cache
    /// line with other data. The buffer is handed back.
    pub fn write<const N: usize>(
        &mut self,
        mut buffer: B,
        layout: &Layout<N>,
        quantisation: Option<Quantisation>,
    ) -> Result<(), Refused<B>> {
        let data = data_of(&buffer);
        let written = writable_block(self.regions, &mut buffer).and_then(|block| {
            layout.check_fits(data.len)?;
            self.write_block(block, Place::Write, &describe(layout, quantisation))?;
            Ok(block)
        });
        self.keep(buffer, written, Place::Write)
    }

    /// Names the tensor that `layout` describes in the buffer of a standing loan.
    ///
    /// # Errors
    /// The loan is not standing, the layout does not fit it or the wire, or the call is past a
    /// [limit](Limits).
    pub fn part<const N: usize>(
        &mut self,
        standing: Ticket,
        layout: &Layout<N>,
        quantisation: Option<Quantisation>,
    ) -> Result<(), Error> {
        let source = standing.slot.into();
        let slot = slot_of(self.slots, standing)?;
        let position = slot.sequence;
        let call = slot.lent().filter(|call| call.standing && !call.recalled);
        let loan = call.and_then(|call| call.loans.first()?.as_ref());
        layout.check_fits(
            loan.ok_or(ErrorKind::NotStanding { slot: source })?
                .block
                .len,
        )?;
        let location = Location {
            place: Place::Part,
            source,
            position,
            size: 0,
        };
        self.write_record(location, &describe(layout, quantisation), |_| Ok(()))
    }

    /// Copies a tensor into the message itself, for a link with no shared memory. It arrives
    /// read-only and row-major, on a multiple of 8 bytes from the start of the message.
    ///
    /// # Errors
    /// The memory is not host-readable, the message would be too long, or the call is past another
    /// [limit](Limits).
    pub fn inline<T, const N: usize>(
        &mut self,
        tensor: &View<'_, T, N>,
        quantisation: Option<Quantisation>,
    ) -> Result<(), Error> {
        let dense = Layout::<N>::row_major(tensor.dtype(), tensor.shape())?;
        let size = dense.byte_len();
        let location = Location {
            place: Place::Inline,
            source: 0,
            position: 0,
            size,
        };
        self.write_record(location, &describe(&dense, quantisation), |block| {
            ViewMut::from_bytes(block, dense.clone())?.copy_from(tensor)
        })
    }

    /// Lends everything added, and gives the ticket and the message to send. If the message cannot
    /// be sent, [`Lender::sync`](super::Lender::sync) brings the buffers home.
    pub fn finish(self) -> (Ticket, &'m [u8]) {
        self.commit(kind::CALL)
    }

    /// Gives the buffers back unlent, in the order that they were added.
    #[must_use = "it holds the buffers"]
    pub fn cancel(self) -> impl Iterator<Item = B> + use<C, B, TENSORS> {
        self.loans.into_iter().flatten().map(|loan| loan.buffer)
    }
}
