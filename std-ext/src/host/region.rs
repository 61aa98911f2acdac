//! Shared memory from a file, and the tensors made in it.

use std::{fs::File, io, sync::Arc};

use dlport::loan::{self, Cache, Owning};
use dlport::{DType, Device, ErrorKind, Refused, capped};
use memmap2::{MmapOptions, MmapRaw};

use super::{Host, pool::Pool};
use crate::{Error, Tensor, TensorLayout, tensor::Rights};

/// What `dlpack.h` asks for. It is also whole HVX vectors, and whole lines of any likely borrower.
const ALIGNMENT: usize = 256;

fn map_file(file: &File, offset: u64, len: usize) -> io::Result<MmapRaw> {
    let metadata = file.metadata()?;
    // Touching a page past the end would raise SIGBUS. A device has no length to check.
    if metadata.is_file() && offset.saturating_add(len as u64) > metadata.len() {
        let message = format!("the file has only {} bytes", metadata.len());
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, message));
    }
    MmapOptions::new().offset(offset).len(len).map_raw(file)
}

impl Host {
    /// Maps `len` bytes of a file, from `offset`, as the region that the borrower knows by `id`.
    ///
    /// For a descriptor, such as a dma-buf, use `File::from`. The file can be closed afterwards.
    ///
    /// # Errors
    /// The file is too short or cannot be mapped to read and write; the id is taken; the table is
    /// full; the memory is not whole cache lines; or a hook failed. Or no borrower has
    /// [answered](Self::wait_connected) yet, so an earlier run's may still be using the memory.
    ///
    /// # Safety
    /// You make [the promise](loan::Region#the-promise) about this memory and the peer. So no other
    /// region covers it, and nobody else writes or shortens the file while any of it is mapped.
    pub unsafe fn map(
        &self,
        id: u16,
        file: &File,
        offset: u64,
        len: usize,
        cache: impl Cache + Send,
    ) -> Result<Region, Error> {
        let context = || format!("cannot map {len} bytes at {offset} as region {id}");
        let mapping = map_file(file, offset, len).map_err(|cause| Error::new(context(), cause))?;
        let pool = Arc::new(Pool::new(mapping, cache.line_size().max(ALIGNMENT)));
        let mapping = Owning::new(Box::new(cache) as Box<dyn Cache + Send>, pool.clone());
        // SAFETY: the pool keeps the mapping, and the caller keeps the file from shrinking.
        let region = unsafe { loan::Region::from_raw(id, pool.start(), len, mapping) };
        // SAFETY: the caller's promise.
        let added = unsafe { self.0.lock().lender.add_region(region) };
        added.map_err(|refused| Error::new(context(), refused.error()))?;
        let host = self.clone();
        Ok(Region { host, id, pool })
    }
}

/// Memory that a [`Host`] shares with its borrower, from [`Host::map`].
///
/// Its tensors are aligned and padded to 256 bytes, or to the cache line if that is longer. Their
/// space is free again once their last handle, export and loan are gone. Dropping the region leaves
/// it mapped for as long as the host or any of its tensors lives.
#[derive(Debug)]
pub struct Region {
    host: Host,
    id: u16,
    pool: Arc<Pool>,
}

impl Region {
    /// A row-major tensor of zero bytes in the region.
    ///
    /// # Errors
    /// The shape passes the rank cap or overflows, or the region has no room.
    pub fn zeros(&self, dtype: DType, shape: &[usize]) -> Result<Tensor, Error> {
        let context = || format!("cannot make {dtype}{shape:?} in region {}", self.id);
        let refused = |cause| Error::new(context(), cause);
        let layout = TensorLayout::row_major(dtype, shape).map_err(refused)?;
        let len = layout.byte_span().len();
        let allocation = self.pool.allocate(len);
        let allocation = allocation.ok_or_else(|| refused(ErrorKind::RegionFull { len }.into()))?;
        let memory = allocation.memory();
        // SAFETY: the allocation is mapped, holds the span, and is ours alone: a lent tensor keeps
        // its own allocation, and `map` saw that no earlier run's loan is out.
        Ok(unsafe {
            memory.cast::<u8>().write_bytes(0, memory.len());
            let (storage, data) = (Arc::new(allocation), memory.as_ptr().cast());
            Tensor::from_storage(storage, data, Device::CPU, &layout, Rights::Exclusive)
        })
    }

    /// A row-major copy of any view, in the region.
    ///
    /// # Errors
    /// The memory is not host-readable, or as for [`zeros`](Self::zeros).
    pub fn copy_of<T, const N: usize>(
        &self,
        source: &capped::View<'_, T, N>,
    ) -> Result<Tensor, Error> {
        let mut copy = self.zeros(source.dtype(), source.shape())?;
        copy.raw_view_mut()?.copy_from(source)?;
        Ok(copy)
    }

    /// Unmaps the region, which frees its id.
    ///
    /// # Errors
    /// A tensor in it is alive or lent. The region is handed back.
    pub fn unmap(self) -> Result<(), Refused<Self>> {
        if !self.pool.is_unused() {
            return Err(Refused::new(ErrorKind::RegionInUse { id: self.id }, self));
        }
        let removed = self.host.0.lock().lender.remove_region(self.id);
        removed.map(drop).map_err(|error| Refused::new(error, self))
    }
}
