//! Putting a call or a standing loan together.

use core::mem::ManuallyDrop;
use core::sync::atomic::{Ordering, fence};

use super::slot::{InFlight, Loan, Loans, Slot};
use super::tickets::slot_of;
use super::{Lender, LoanState, Returned, Ticket, header};
use crate::capped::{Layout, View, ViewMut};
use crate::loan::record::{Description, Location, Place};
use crate::loan::region::{Block, Upkeep};
use crate::loan::wire::{Header, Writer, kind};
use crate::loan::{Cache, Carved, Lend, Quantisation, Status};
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
    lender: &'l mut Lender<C, B, CALLS, TENSORS, REGIONS>,
    writer: Writer<'m>,
    slot: u8,
    /// The records written, at most `TENSORS`. Each has at most one entry in `loans`.
    count: u8,
    loans: Loans<B, TENSORS>,
}

fn describe<const N: usize>(
    layout: &Layout<N>,
    quantisation: Option<Quantisation>,
) -> Description<'_> {
    Description {
        dtype: layout.dtype(),
        shape: layout.shape(),
        strides: layout.strides(),
        // Callers check that the layout fits a block, so only an empty one's can be negative.
        byte_offset: if layout.is_empty() {
            0
        } else {
            layout.byte_offset() as usize
        },
        quantisation,
    }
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

    /// Writes a read-only record whose block is only the span of `layout` within `memory`.
    fn write_span<const N: usize>(
        &mut self,
        memory: Block,
        layout: &Layout<N>,
        quantisation: Option<Quantisation>,
    ) -> Result<Block, Error> {
        layout.check_fits(memory.len)?;
        let start = layout.byte_span().start as usize;
        let mut description = describe(layout, quantisation);
        description.byte_offset = description.byte_offset.wrapping_sub(start);
        let block = memory.part(start, layout.span_len()).unwrap_or(memory);
        self.write_block(block, Place::Read, &description)?;
        Ok(block)
    }

    fn write_block(
        &mut self,
        block: Block,
        place: Place,
        description: &Description<'_>,
    ) -> Result<(), Error> {
        let (region, offset) = self.lender.regions.holding(block)?;
        let (source, position) = (region.id, offset as u64);
        let clashes =
            |loan: &Loan<B>| (place == Place::Write || loan.writable) && loan.block.overlaps(block);
        if self.lender.slots.iter().flat_map(Slot::loans).any(clashes)
            || self.loans.iter().flatten().any(clashes)
        {
            return Err(ErrorKind::LoanOverlap { offset: position }.into());
        }
        // A writable block is cleaned too, or a dirty line could be evicted over the result.
        self.lender.regions.upkeep(Upkeep::Clean, block)?;
        let location = Location {
            place,
            source,
            position,
            size: block.len,
        };
        self.write_record(location, description, |_| Ok(()))
    }

    /// Appends a record, or nothing. `fill` gets the space of an inline block.
    fn write_record(
        &mut self,
        location: Location,
        description: &Description<'_>,
        fill: impl FnOnce(&mut [u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let limits = self.lender.limits;
        if self.count >= limits.tensors {
            return Err(ErrorKind::TooManyTensors {
                limit: limits.tensors(),
            }
            .into());
        }
        let rank = description.shape.len();
        if rank > limits.rank() {
            return Err(ErrorKind::RankAboveCap {
                rank,
                cap: limits.rank(),
            }
            .into());
        }
        let len = self.writer.len;
        let written = description.write(location, &mut self.writer).and_then(fill);
        match written {
            Ok(()) => self.count = self.count.wrapping_add(1),
            Err(_) => self.writer.len = len,
        }
        written
    }

    /// Holds on to the buffer whose record was just written, or hands it back.
    fn keep(
        &mut self,
        buffer: B,
        written: Result<Block, Error>,
        place: Place,
    ) -> Result<(), Refused<B>> {
        let vacancy = self.loans.iter_mut().find(|loan| loan.is_none());
        let vacancy = vacancy.ok_or(ErrorKind::TooManyTensors { limit: TENSORS }.into());
        match (written, vacancy) {
            (Ok(block), Ok(vacancy)) => {
                *vacancy = Some(Loan {
                    buffer,
                    block,
                    writable: place == Place::Write,
                });
                Ok(())
            }
            (Err(error), _) | (_, Err(error)) => Err(Refused::new(error, buffer)),
        }
    }

    fn commit(self, kind: u8) -> (Ticket, &'m [u8]) {
        let Self {
            lender,
            writer,
            slot,
            count,
            loans,
        } = self;
        lender.tickets = lender.tickets.wrapping_add(1);
        lender.link.used = true;
        let ticket = Ticket {
            epoch: lender.link.own,
            serial: lender.tickets,
            slot,
        };
        let mut sequence = 0;
        // `call` found this slot free, and the draft has had the lender to itself since.
        if let Some(slot) = lender.slots.get_mut(usize::from(slot)) {
            slot.sequence = slot.sequence.wrapping_add(1);
            sequence = slot.sequence;
            slot.call = Some(InFlight {
                ticket,
                state: LoanState::Lent,
                status: Status::OK,
                standing: kind == kind::STAND,
                recalled: false,
                query_due: false,
                interrupted: false,
                loans: ManuallyDrop::new(loans),
            });
        }
        // Our accesses to the blocks come before the message that lends them.
        fence(Ordering::SeqCst);
        (
            ticket,
            writer.finish(&Header {
                count,
                ..header(&lender.link, kind, slot, sequence)
            }),
        )
    }
}
