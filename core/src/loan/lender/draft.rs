//! Putting a call or a standing loan together.

use super::assemble::describe;
use super::slot::Loans;
use super::tickets::slot_of;
use super::{Lender, Returned, Ticket};
use crate::capped::{Layout, View, ViewMut};
use crate::loan::record::{Description, Location, Place};
use crate::loan::region::Block;
use crate::loan::wire::{Writer, kind};
use crate::loan::{Cache, Carved, Lend, Quantisation};
use crate::{DType, Error, ErrorKind, Refused};

impl<C: Cache, B: Lend, const CALLS: usize, const TENSORS: usize, const REGIONS: usize>
    Lender<C, B, CALLS, TENSORS, REGIONS>
{
    /// Starts a call, whose message is written into `out`. `note` reaches the borrower untouched.
    ///
    /// # Errors
    /// No borrower is connected, the table is full, or the note is too long for `out` or the
    /// borrower.
    pub fn call<'l, 'm>(
        &'l mut self,
        out: &'m mut [u8],
        note: &[u8],
    ) -> Result<Draft<'l, 'm, C, B, CALLS, TENSORS, REGIONS>, Error> {
        let limits = self.limits().ok_or(ErrorKind::NotConnected)?;
        let mut usable = self.slots.iter().take(limits.calls());
        let slot = usable.position(|slot| slot.call.is_none());
        let slot = slot.ok_or(ErrorKind::TableFull {
            capacity: limits.calls(),
        })?;
        Ok(Draft {
            writer: Writer::new(out, limits.message_len(), note)?,
            lender: self,
            slot: slot as u8,
            count: 0,
            loans: [const { None }; TENSORS],
        })
    }

    /// Lends a whole buffer read-only until it is [recalled](Self::recall), so that calls can name
    /// [parts](Draft::part) of it. It gives the message to send, which takes 80 bytes of `out`.
    ///
    /// # Errors
    /// As for [`call`](Self::call) and [`Draft::read`]. The buffer is handed back.
    pub fn stand<'m>(
        &mut self,
        out: &'m mut [u8],
        buffer: B,
    ) -> Result<(Ticket, &'m [u8]), Refused<B>> {
        let mut draft = match self.call(out, &[]) {
            Ok(draft) => draft,
            Err(error) => return Err(Refused::new(error, buffer)),
        };
        let block = Block::from(buffer.memory());
        let bytes = Description {
            dtype: DType::U8,
            shape: &[block.len],
            strides: &[1],
            byte_offset: 0,
            quantisation: None,
        };
        let written = draft.write_block(block, Place::Read, &bytes);
        draft.keep(buffer, written.map(|()| block), Place::Read)?;
        Ok(draft.commit(kind::STAND))
    }
}

/// A call that is being put together, from [`Lender::call`].
///
/// Add tensors in the order that the borrower will take them, then [`finish`](Self::finish). A
/// refused tensor leaves the draft as it was. Nothing is lent before `finish`: dropping a draft
/// drops its buffers, and [`cancel`](Self::cancel) gives them back.
#[derive(Debug)]
#[must_use = "nothing is lent until `finish`"]
pub struct Draft<
    'l,
    'm,
    C: Cache,
    B: Lend = Carved,
    const CALLS: usize = 8,
    const TENSORS: usize = 8,
    const REGIONS: usize = 4,
> {
    pub(super) lender: &'l mut Lender<C, B, CALLS, TENSORS, REGIONS>,
    pub(super) writer: Writer<'m>,
    pub(super) slot: u8,
    /// The records written, at most `TENSORS`. Each has at most one entry in `loans`.
    pub(super) count: u8,
    pub(super) loans: Loans<B, TENSORS>,
}

impl<'m, C: Cache, B: Lend, const CALLS: usize, const TENSORS: usize, const REGIONS: usize>
    Draft<'_, 'm, C, B, CALLS, TENSORS, REGIONS>
{
    /// Lends the tensor that `layout` describes in `buffer`, to be read.
    ///
    /// # Errors
    /// The layout does not fit the buffer or the wire; the buffer is outside every region, or
    /// overlaps a writable loan; the call is past a [limit](crate::loan::Limits); or the clean hook
    /// failed. The buffer is handed back.
    pub fn read<const N: usize>(
        &mut self,
        buffer: B,
        layout: &Layout<N>,
        quantisation: Option<Quantisation>,
    ) -> Result<(), Refused<B>> {
        let written = self.write_span(buffer.memory().into(), layout, quantisation);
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
        let written = self.lender.writable_block(&mut buffer).and_then(|block| {
            layout.check_fits(block.len)?;
            self.write_block(block, Place::Write, &describe(layout, quantisation))?;
            Ok(block)
        });
        self.keep(buffer, written, Place::Write)
    }

    /// Names the tensor that `layout` describes in the buffer of a standing loan.
    ///
    /// # Errors
    /// The loan is not standing, the layout does not fit it or the wire, or the call is past a
    /// [limit](crate::loan::Limits).
    pub fn part<const N: usize>(
        &mut self,
        standing: Ticket,
        layout: &Layout<N>,
        quantisation: Option<Quantisation>,
    ) -> Result<(), Error> {
        let source = standing.slot.into();
        let slot = slot_of(&mut self.lender.slots, standing)?;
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
    /// The memory is not host-readable, the message would be too long, or the call is past another [limit](crate::loan::Limits).
    pub fn inline<T, const N: usize>(
        &mut self,
        tensor: &View<'_, T, N>,
        quantisation: Option<Quantisation>,
    ) -> Result<(), Error> {
        let dense = Layout::<N>::row_major(tensor.dtype(), tensor.shape())?;
        let size = dense.span_len();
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
    /// be sent, [`Lender::sync`] brings the buffers home.
    pub fn finish(self) -> (Ticket, &'m [u8]) {
        self.commit(kind::CALL)
    }

    /// Gives the buffers back unlent, with the status [`ErrorKind::CallLost`].
    pub fn cancel(self) -> Returned<B, TENSORS> {
        Returned {
            status: ErrorKind::CallLost.into(),
            interrupted: false,
            loans: self.loans,
        }
    }
}
