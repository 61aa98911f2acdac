//! An array's memory as a managed tensor, described so that every consumer can take it.

use dlport::{Flags, Managed};
use pyo3::prelude::*;

use super::capsule::{Named, Watched};
use super::{Array, memory::Memory, witness::Witness};
use crate::{TensorLayout, TensorView};

impl Memory {
    fn is_empty(&self) -> bool {
        self.layout.shape().contains(&0)
    }

    pub(super) fn runs_backwards(&self) -> bool {
        let mut axes = self.layout.shape().iter().zip(self.layout.strides());
        !self.is_empty() && axes.any(|(&extent, &stride)| extent > 1 && stride < 0)
    }

    /// Has 1 for each wild stride that addresses nothing, since PyTorch judges those too.
    fn plain_layout(&self) -> Result<TensorLayout, dlport::Error> {
        let layout = self.layout.widened();
        let plain = |(&extent, &stride): (&usize, &i64)| match stride {
            0..=0x7fff_ffff => stride,
            _ if extent == 1 || self.is_empty() => 1,
            _ => stride,
        };
        let strides = layout.shape().iter().zip(layout.strides()).map(plain);
        if strides.clone().eq(layout.strides().iter().copied()) {
            return Ok(layout);
        }
        TensorLayout::new(self.dtype, layout.shape(), &strides.collect::<Vec<_>>())?
            .with_byte_offset(layout.byte_offset())
    }
}

impl Array {
    /// # Safety
    /// The flags must be true, and Rust must not rely on the elements if a consumer may write them.
    pub(super) unsafe fn share<A: Named>(&self, flags: Flags) -> PyResult<Watched<A>> {
        let export = || {
            let layout = self.memory.plain_layout()?;
            let owner = (Witness::new(), self.memory.clone());
            let witness = owner.0.number();
            // SAFETY: the layout addresses the same elements, which the owner keeps live and the
            // view only describes. The caller vouches for the flags.
            let managed = unsafe {
                let view = TensorView::from_raw_parts(self.base_ptr(), self.device(), layout)?;
                Managed::export_unchecked(&view, flags, || owner)
            }?;
            Ok(Watched { managed, witness })
        };
        Ok(export().map_err(self.failure("export"))?)
    }
}
