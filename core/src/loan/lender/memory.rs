//! A lender's regions, the buffers carved from them, and DMA into those.

use core::mem::ManuallyDrop;

use super::{Lender, slot};
use crate::loan::region::{Block, Upkeep, check_power_of_two};
use crate::loan::{Cache, Carved, Filling, Lend, Region};
use crate::{Error, ErrorKind, Refused};

impl<C: Cache, B: Lend, const CALLS: usize, const TENSORS: usize, const REGIONS: usize>
    Lender<C, B, CALLS, TENSORS, REGIONS>
{
    /// Registers shared memory, from which buffers can then be carved and lent.
    ///
    /// # Safety
    /// You make [the promise](Region#the-promise) about this memory and the peer.
    ///
    /// # Errors
    /// The id or the memory is registered already, the table is full, or the memory is not whole
    /// cache lines. The region is handed back.
    pub unsafe fn add_region(&mut self, region: Region<C>) -> Result<(), Refused<Region<C>>> {
        self.regions.add(region)
    }

    /// Takes a region out.
    ///
    /// # Errors
    /// The id is unknown, some of the region is lent, or a buffer from it has not been freed.
    pub fn remove_region(&mut self, id: u16) -> Result<Region<C>, Error> {
        self.regions
            .remove(id, |memory| slot::lends(&self.slots, memory))
    }

    /// Carves `len` bytes from a region. They keep whatever they held.
    ///
    /// The buffer starts on a multiple of `align` or of the cache line, whichever is greater, and is
    /// padded to one, so it shares a line with nothing. Carving works like a stack: space is reused
    /// when the last buffer carved is freed, or all are.
    ///
    /// # Errors
    /// No borrower has yet confirmed that it holds nothing from an earlier run; the region is unknown
    /// or full; `align` is not a power of two; or a cache hook failed.
    pub fn carve(&mut self, region: u16, len: usize, align: usize) -> Result<Carved, Error> {
        if !self.confirmed {
            return Err(ErrorKind::NotConnected.into());
        }
        check_power_of_two(align)?;
        let from = self.regions.named(region)?;
        let mask = align.wrapping_sub(1) | from.line_mask;
        let gap = from
            .memory
            .address()
            .wrapping_add(from.carved)
            .wrapping_neg()
            & mask;
        let offset = from.carved.saturating_add(gap);
        // An empty buffer takes space too, so that its address names its region.
        let padded = len.max(1).checked_add(mask).map(|len| len & !mask);
        let block = padded.and_then(|padded| from.memory.part(offset, padded));
        let block = block.ok_or(ErrorKind::RegionFull { len })?;

        // Keep what this core wrote before, and drop what it cached while an earlier run's borrower
        // was writing.
        self.regions.upkeep(Upkeep::Clean, block)?;
        self.regions.upkeep(Upkeep::Invalidate, block)?;
        let from = self.regions.named(region)?;
        from.carved = offset.wrapping_add(block.len);
        from.buffers = from.buffers.wrapping_add(1);
        Ok(Carved { block, len })
    }

    /// Gives a carved buffer back to its region.
    ///
    /// # Errors
    /// It came from another lender, and is handed back.
    pub fn free(&mut self, buffer: Carved) -> Result<(), Refused<Carved>> {
        let (region, offset) = match self.regions.holding(buffer.block) {
            Ok(found) => found,
            Err(error) => return Err(Refused::new(error, buffer)),
        };
        region.buffers = region.buffers.saturating_sub(1);
        if region.buffers == 0 {
            region.carved = 0;
        } else if offset.wrapping_add(buffer.block.len) == region.carved {
            region.carved = offset;
        }
        Ok(())
    }

    /// Readies a buffer for a peripheral to fill: no dirty line will be written back over the
    /// transfer.
    ///
    /// # Errors
    /// The buffer is shared, outside every region or not whole cache lines, or the hook failed. It
    /// is handed back.
    pub fn begin_dma(&mut self, mut buffer: B) -> Result<Filling<B>, Refused<B>> {
        let ready = self.writable_block(&mut buffer);
        match ready.and_then(|block| self.regions.upkeep(Upkeep::Clean, block).map(|()| block)) {
            Ok(block) => Ok(Filling {
                buffer: ManuallyDrop::new(buffer),
                block,
            }),
            Err(error) => Err(Refused::new(error, buffer)),
        }
    }

    /// Gives the buffer back once the transfer has finished, with its new contents visible.
    ///
    /// # Errors
    /// It is from another lender, or the hook failed. It is handed back.
    pub fn end_dma(&mut self, filling: Filling<B>) -> Result<B, Refused<Filling<B>>> {
        match self.regions.upkeep(Upkeep::Invalidate, filling.block) {
            Ok(()) => Ok(ManuallyDrop::into_inner(filling.buffer)),
            Err(error) => Err(Refused::new(error, filling)),
        }
    }

    /// All of a buffer, if something other than this core may write it.
    pub(super) fn writable_block(&mut self, buffer: &mut B) -> Result<Block, Error> {
        if !buffer.is_exclusive() {
            return Err(ErrorKind::NotExclusive.into());
        }
        let block = Block::from(buffer.memory());
        self.regions.holding(block)?.0.check_whole_lines(block)?;
        Ok(block)
    }
}
