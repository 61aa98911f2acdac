//! How a lender starts a call or a standing loan.

use super::assemble::data_of;
use super::{Draft, Lender, Ticket};
use crate::loan::record::{Description, Place};
use crate::loan::wire::{Writer, kind};
use crate::loan::{Cache, Lend};
use crate::{DType, Error, ErrorKind, Refused};

impl<
    C: Cache,
    B: Lend,
    const CALLS: usize,
    const TENSORS: usize,
    const REGIONS: usize,
    const BUFFERS: usize,
> Lender<C, B, CALLS, TENSORS, REGIONS, BUFFERS>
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
    ) -> Result<Draft<'l, 'm, C, B, TENSORS>, Error> {
        let connection = self.limits().zip(self.peer_epoch());
        let (limits, borrower) = connection.ok_or(ErrorKind::NotConnected)?;
        let mut usable = self.slots.iter().take(limits.calls());
        let slot = usable.position(|slot| slot.call.is_none());
        let slot = slot.ok_or(ErrorKind::TableFull {
            capacity: limits.calls(),
        })?;
        Ok(Draft {
            writer: Writer::new(out, limits.message_len(), note)?,
            link: &mut self.link,
            tickets: &mut self.tickets,
            regions: self.regions.entries(),
            slots: &mut self.slots,
            limits,
            borrower,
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
        let block = data_of(&buffer);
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
