//! Where shared memory lies in this address space.

use core::{fmt, mem, ptr::NonNull};

use super::Cache;
use crate::{Error, ErrorKind, Refused};

/// A range of addresses. It grants no access by itself.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub(super) start: NonNull<u8>,
    pub(super) len: usize,
}

// SAFETY: a block is only an address and a length; each holder argues its own right to the bytes.
unsafe impl Send for Block {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block {}

impl From<NonNull<[u8]>> for Block {
    fn from(bytes: NonNull<[u8]>) -> Self {
        Self {
            start: bytes.cast(),
            len: bytes.len(),
        }
    }
}

impl Block {
    pub(super) fn address(self) -> usize {
        self.start.addr().get()
    }

    pub(super) fn bytes(self) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(self.start, self.len)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        let (low, high) = if self.start <= other.start {
            (self, other)
        } else {
            (other, self)
        };
        high.len != 0 && high.address().wrapping_sub(low.address()) < low.len
    }

    /// The `len` bytes at `offset`, if this block has them all.
    pub(super) fn part(self, offset: usize, len: usize) -> Option<Self> {
        if len > self.len.checked_sub(offset)? {
            return None;
        }
        let start = NonNull::new(self.start.as_ptr().wrapping_add(offset))?;
        Some(Self { start, len })
    }

    /// How far into this block `inner` starts, if it lies wholly inside.
    pub(super) fn offset_of(self, inner: Self) -> Option<usize> {
        let offset = inner.address().checked_sub(self.address())?;
        (inner.len <= self.len.checked_sub(offset)?).then_some(offset)
    }
}

/// Memory that two cores share, with its cache hooks and the id that both ends know it by.
///
/// A region does nothing until it is registered with
/// [`Lender::add_region`](super::Lender::add_region) or
/// [`Borrower::add_region`](super::Borrower::add_region).
///
/// # The promise
/// Registering is `unsafe`, because no check can see what another core does. For as long as the
/// region is registered, or any buffer or tensor in it is alive, you promise that:
///
/// 1. **The peer maps the same memory** under this id, from the same first byte, or none.
/// 2. **The peer keeps to the format.** A borrower reads only what it holds, writes only what it
///    holds writable and replies only once it has let go, and so does any hardware that it starts. A
///    lender does not write what it has lent, nor read what it has lent writable. No message can
///    name bytes outside a region, but a false one that is well formed is believed.
/// 3. **Nothing else uses the memory**: no other endpoint on this side, and no hardware that an
///    earlier run of either end left going, except in a block that is in quarantine. A lender that
///    restarts forgets its quarantine.
/// 4. **Only the peer's messages carry this link's id** to `receive`, unchanged, and epochs rise on
///    both ends.
/// 5. **The hooks are right** for this memory, on both ends.
///
/// Memory that an earlier run of a lender may have lent is still the borrower's until the new lender
/// has connected. Until then, do not touch it, free it or drop a region that owns it.
pub struct Region<C> {
    pub(super) id: u16,
    pub(super) memory: Block,
    /// The line size less one.
    pub(super) line_mask: usize,
    cache: C,
}

impl<C: Cache> Region<C> {
    /// A region over static memory, in any linker section.
    pub fn new(id: u16, memory: &'static mut [u8], cache: C) -> Self {
        Self::over(id, NonNull::from(memory).into(), cache)
    }

    /// A region over memory from a vendor's allocator or a mapping. If the memory has an owner, put
    /// it in `cache` with [`Owning`](super::Owning): it is dropped with the region, and is leaked if
    /// the endpoint is dropped while the memory is in use.
    ///
    /// # Safety
    /// The `len` bytes at `start` are one initialised allocation that can be read and written, from
    /// any thread, and that stays where it is until `cache` is dropped or taken out.
    pub unsafe fn from_raw(id: u16, start: NonNull<u8>, len: usize, cache: C) -> Self {
        Self::over(id, Block { start, len }, cache)
    }

    fn over(id: u16, memory: Block, cache: C) -> Self {
        let line_mask = cache.line_size().wrapping_sub(1);
        Self {
            id,
            memory,
            line_mask,
            cache,
        }
    }

    /// The id that both ends know this region by.
    pub fn id(&self) -> u16 {
        self.id
    }

    /// Where the memory lies. Once the region is given up, one from [`new`](Self::new) may be used
    /// through this as the `&'static mut` that it was.
    pub fn memory(&self) -> NonNull<[u8]> {
        self.memory.bytes()
    }

    /// Gives up the region for its hooks.
    pub fn into_inner(self) -> C {
        self.cache
    }

    /// Runs a cache hook on the lines that `len` bytes at `offset` touch. The region must be whole
    /// lines and hold those bytes, which must not be none.
    ///
    /// Callers invalidate only lines in which this core has no unsaved change: on a lender, whole
    /// lines that it has cleaned and not written since; on a borrower, any line outside a writable
    /// loan that it already holds, since those share no line with anything.
    fn upkeep(&mut self, operation: Upkeep, offset: usize, len: usize) -> Result<(), Error> {
        let mask = self.line_mask;
        let first = offset & !mask;
        // No wrap: the region is whole lines, so the rounded end is at most its length.
        let len = (offset.wrapping_add(len).wrapping_add(mask) & !mask).wrapping_sub(first);
        // SAFETY: the region starts on a line and holds the bytes, so `first` and `len` are whole
        // lines inside it. This method's callers see to it that no discarded line is dirty.
        let result = unsafe {
            let start = self.memory.start.add(first);
            match operation {
                Upkeep::Clean => self.cache.clean(start, len),
                Upkeep::Invalidate => self.cache.invalidate(start, len),
            }
        };
        result.map_err(|code| ErrorKind::CacheFailed { code }.into())
    }

    /// Keeps what this core wrote to a valid region before, and drops what it cached while an
    /// earlier run's borrower was writing.
    pub(super) fn refresh(&mut self) -> Result<(), Error> {
        if self.memory.len == 0 {
            return Ok(());
        }
        self.upkeep(Upkeep::Clean, 0, self.memory.len)?;
        self.upkeep(Upkeep::Invalidate, 0, self.memory.len)
    }

    /// Refuses a block that shares its first or last line with other data.
    pub(super) fn check_whole_lines(&self, block: Block) -> Result<(), Error> {
        if (block.address() | block.len) & self.line_mask != 0 {
            let line = self.line_mask.wrapping_add(1);
            return Err(ErrorKind::SharedCacheLine { line }.into());
        }
        Ok(())
    }
}

impl<C> fmt::Debug for Region<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Region")
            .field("id", &self.id)
            .field("memory", &self.memory)
            .finish_non_exhaustive()
    }
}

/// One of the two cache operations.
#[derive(Clone, Copy)]
pub(super) enum Upkeep {
    Clean,
    Invalidate,
}

/// The regions of one endpoint.
///
/// # Invariants
/// Ids are distinct, no two regions overlap, and each is made of whole cache lines.
#[derive(Debug)]
pub(super) struct Regions<C, const REGIONS: usize>([Option<Region<C>>; REGIONS]);

impl<C: Cache, const REGIONS: usize> Regions<C, REGIONS> {
    pub(super) const fn new() -> Self {
        Self([const { None }; REGIONS])
    }

    /// Enters a region, if it is valid and `prepare` then succeeds.
    pub(super) fn add(
        &mut self,
        mut region: Region<C>,
        prepare: impl FnOnce(&mut Region<C>) -> Result<(), Error>,
    ) -> Result<(), Refused<Region<C>>> {
        let vacancy = self.vacancy_for(&region);
        match vacancy.and_then(|vacancy| prepare(&mut region).map(|()| vacancy)) {
            Ok(vacancy) => {
                *vacancy = Some(region);
                Ok(())
            }
            Err(error) => Err(Refused::new(error, region)),
        }
    }

    fn vacancy_for(&mut self, new: &Region<C>) -> Result<&mut Option<Region<C>>, Error> {
        check_power_of_two(new.line_mask.wrapping_add(1))?;
        new.check_whole_lines(new.memory)?;
        let mut vacancy = Err(ErrorKind::TableFull { capacity: REGIONS }.into());
        for entry in &mut self.0 {
            match entry {
                Some(old) if old.id == new.id || old.memory.overlaps(new.memory) => {
                    return Err(ErrorKind::RegionConflict { id: old.id }.into());
                }
                Some(_) => {}
                None => vacancy = Ok(entry),
            }
        }
        vacancy
    }

    /// Takes a region out, unless `is_used` says that its memory is in use.
    pub(super) fn remove(
        &mut self,
        id: u16,
        is_used: impl Fn(Block) -> bool,
    ) -> Result<Region<C>, Error> {
        let is_named = |entry: &&mut Option<Region<C>>| entry.as_ref().is_some_and(|r| r.id == id);
        let entry = self
            .0
            .iter_mut()
            .find(is_named)
            .ok_or(ErrorKind::UnknownRegion { id })?;
        let removed = entry.take_if(|region| !is_used(region.memory));
        Ok(removed.ok_or(ErrorKind::RegionInUse { id })?)
    }

    /// Forgets the regions that `remove` would refuse, so their memory outlives the endpoint.
    pub(super) fn leak_in_use(&mut self, is_used: impl Fn(Block) -> bool) {
        for entry in &mut self.0 {
            mem::forget(entry.take_if(|region| is_used(region.memory)));
        }
    }

    pub(super) fn named(&mut self, id: u16) -> Result<&mut Region<C>, Error> {
        let found = self.0.iter_mut().flatten().find(|region| region.id == id);
        Ok(found.ok_or(ErrorKind::UnknownRegion { id })?)
    }

    /// The region that holds all of `block`, and the block's offset in it.
    pub(super) fn holding(&mut self, block: Block) -> Result<(&mut Region<C>, usize), Error> {
        for region in self.0.iter_mut().flatten() {
            if let Some(offset) = region.memory.offset_of(block) {
                return Ok((region, offset));
            }
        }
        Err(ErrorKind::ForeignBuffer {
            address: block.address(),
        }
        .into())
    }

    /// Runs [`Region::upkeep`] on `block`.
    pub(super) fn upkeep(&mut self, operation: Upkeep, block: Block) -> Result<(), Error> {
        if block.len == 0 {
            return Ok(());
        }
        let (region, offset) = self.holding(block)?;
        region.upkeep(operation, offset, block.len)
    }
}

pub(super) fn check_power_of_two(align: usize) -> Result<(), Error> {
    if !align.is_power_of_two() {
        return Err(ErrorKind::NotPowerOfTwo { align }.into());
    }
    Ok(())
}
