//! The steps that every kind of tensor in a draft shares: check, write the record, keep, commit.

use crate::atomic::{Ordering, fence};
use core::mem::ManuallyDrop;

use super::slot::{InFlight, Loan, Slot};
use super::{Draft, LoanState, Ticket, header};
use crate::capped::Layout;
use crate::loan::block::Block;
use crate::loan::record::{Description, Location, Place};
use crate::loan::region::Upkeep;
use crate::loan::regions::holding;
use crate::loan::values::ReplyNote;
use crate::loan::wire::{Header, kind};
use crate::loan::{Cache, Lend, Quantisation, Status};
use crate::{Error, ErrorKind, Refused};

/// A buffer without its padding.
pub(super) fn data_of(buffer: &impl Lend) -> Block {
    let memory = Block::from(buffer.memory());
    memory.part(0, buffer.data_len()).unwrap_or(memory)
}

pub(super) fn describe<const N: usize>(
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

impl<'m, C: Cache, B: Lend, const TENSORS: usize> Draft<'_, 'm, C, B, TENSORS> {
    /// Writes a read-only record whose block is only the span of `layout` within `memory`.
    pub(super) fn write_span<const N: usize>(
        &mut self,
        memory: Block,
        layout: &Layout<N>,
        quantisation: Option<Quantisation>,
    ) -> Result<Block, Error> {
        layout.check_fits(memory.len)?;
        let start = layout.byte_span().start as usize;
        let mut description = describe(layout, quantisation);
        description.byte_offset = description.byte_offset.wrapping_sub(start);
        let block = memory.part(start, layout.byte_len()).unwrap_or(memory);
        self.write_block(block, Place::Read, &description)?;
        Ok(block)
    }

    pub(super) fn write_block(
        &mut self,
        block: Block,
        place: Place,
        description: &Description<'_>,
    ) -> Result<(), Error> {
        let (region, offset) = holding(self.regions, block)?;
        let (source, position) = (region.id, offset as u64);
        let clashes =
            |loan: &Loan<B>| (place == Place::Write || loan.writable) && loan.block.overlaps(block);
        if self.slots.iter().flat_map(Slot::loans).any(clashes)
            || self.loans.iter().flatten().any(clashes)
        {
            return Err(ErrorKind::LoanOverlap { offset: position }.into());
        }
        // A writable block is cleaned too, or a dirty line could be evicted over the result.
        region.upkeep(Upkeep::Clean, offset, block.len)?;
        let location = Location {
            place,
            source,
            position,
            size: block.len,
        };
        self.write_record(location, description, |_| Ok(()))
    }

    /// Appends a record, or nothing. `fill` gets the space of an inline block.
    pub(super) fn write_record(
        &mut self,
        location: Location,
        description: &Description<'_>,
        fill: impl FnOnce(&mut [u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let limits = self.limits;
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
    pub(super) fn keep(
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

    pub(super) fn commit(self, kind: u8) -> (Ticket, &'m [u8]) {
        let Self {
            link,
            tickets,
            slots,
            writer,
            borrower,
            slot,
            count,
            loans,
            ..
        } = self;
        *tickets = tickets.wrapping_add(1);
        link.used = true;
        let ticket = Ticket {
            link: link.id,
            epoch: link.own,
            borrower,
            serial: *tickets,
            slot,
        };
        let mut sequence = 0;
        // `call` found this slot free, and the draft has had the lender to itself since.
        if let Some(slot) = slots.get_mut(usize::from(slot)) {
            slot.sequence = slot.sequence.wrapping_add(1);
            sequence = slot.sequence;
            slot.call = Some(InFlight {
                ticket,
                state: LoanState::Lent,
                status: Status::OK,
                note: ReplyNote::EMPTY,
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
                ..header(link, kind, slot, sequence)
            }),
        )
    }
}
