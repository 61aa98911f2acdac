//! Letting a peripheral fill a tensor before it is lent.

use std::ptr::NonNull;

use dlport::{Refused, loan};

use super::Host;
use super::loaned::{Loaned, check_lendable};
use crate::Tensor;

/// A tensor that DMA is filling, from [`Host::begin_dma`].
///
/// Dropping it leaks the tensor, because the transfer may still be running.
#[derive(Debug)]
#[must_use = "only `end_dma` gives the tensor back"]
pub struct Filling(loan::Filling<Loaned>);

impl Filling {
    /// The bytes that the transfer may write: the tensor's whole storage.
    pub fn memory(&self) -> NonNull<[u8]> {
        self.0.memory()
    }
}

impl Host {
    /// Readies a tensor for a peripheral to fill: no dirty line will be written back over the
    /// transfer.
    ///
    /// # Errors
    /// The tensor is shared, in none of this host's regions or not whole cache lines, or the hook
    /// failed. It is handed back.
    pub fn begin_dma(&self, tensor: Tensor) -> Result<Filling, Refused<Tensor>> {
        if let Err(error) = check_lendable(&tensor) {
            return Err(Refused::new(error, tensor));
        }
        let begun = self.0.lock().lender.begin_dma(Loaned::new(tensor, true));
        (begun.map(Filling))
            .map_err(|refused| Refused::new(refused.error(), *refused.into_inner().tensor))
    }

    /// Gives the tensor back once the transfer has finished, with its new contents visible.
    ///
    /// # Errors
    /// It is from another host, or the hook failed. It is handed back.
    pub fn end_dma(&self, filling: Filling) -> Result<Tensor, Refused<Filling>> {
        let ended = self.0.lock().lender.end_dma(filling.0);
        (ended.map(|loaned| *loaned.tensor))
            .map_err(|refused| Refused::new(refused.error(), Filling(refused.into_inner())))
    }
}
