//! The two ways in which a buffer becomes a tensor.

use std::sync::PoisonError;

use dlport::{Raw, capped};

use super::{Buffer, dtype, ffi, storage::Storage};
use crate::runtime::Cause;
use crate::{Error, MAX_RANK, Tensor, TensorView, tensor::Rights};

impl Buffer {
    /// Waits until the buffer is ready, and gives a read-only tensor over its memory, without
    /// copying. The tensor keeps the buffer alive.
    ///
    /// # Errors
    /// If computing the buffer failed, it is tiled or of dynamic shape, its dtype is sub-byte, or
    /// DLPack has no name for its dtype or device.
    pub fn to_tensor(&self) -> Result<Tensor, Error> {
        (self.share_out()).map_err(|cause| Error::new(format!("cannot view {self:?}"), cause))
    }

    /// Waits until the buffer is ready, and copies it to a new row-major tensor on the host.
    /// Sub-byte elements arrive padded.
    ///
    /// # Errors
    /// If computing the buffer failed, it is of dynamic shape, DLPack has no name for its dtype, or
    /// memory runs out.
    pub fn copy_to_tensor(&self) -> Result<Tensor, Error> {
        (self.download()).map_err(|cause| Error::new(format!("cannot copy {self:?}"), cause))
    }

    fn share_out(&self) -> Result<Tensor, Cause> {
        let (plugin, buffer) = (self.plugin(), self.0.raw);
        let device = (self.device().to_dlpack()).ok_or("DLPack has no such device")?;
        let Storage { layout, tiled, .. } = self.wait_for_storage()?;
        dtype::check_shareable(layout.dtype())?;
        if tiled {
            return Err("it is stored in tiles, so it crosses only by copy".into());
        }
        let mut pinned = self.0.pinned.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the buffer is live and ready, and the lock is held. The external reference keeps
        // its memory in place until the storage is dropped, and since it is never donated, nothing
        // writes it. The view checks the address.
        unsafe {
            if !*pinned {
                call!(
                    plugin,
                    PJRT_Buffer_IncreaseExternalReferenceCount { buffer }
                )?;
                *pinned = true;
            }
            let data = call!(plugin, PJRT_Buffer_OpaqueDeviceMemoryDataPointer { buffer })?;
            let data = data.device_memory_ptr;
            capped::View::<Raw, MAX_RANK>::from_raw_parts(data, device, layout.clone())?;
            let storage = self.0.clone();
            Ok(Tensor::from_storage(
                storage,
                data,
                device,
                &layout,
                Rights::ReadOnly,
            ))
        }
    }

    fn download(&self) -> Result<Tensor, Cause> {
        let Storage {
            layout,
            minor_to_major,
            ..
        } = self.wait_for_storage()?;
        // XLA's CPU plugin writes its own order of axes whatever is asked, so we ask for that one.
        let mut untiled = ffi::PJRT_Buffer_MemoryLayout {
            tiled: ffi::PJRT_Buffer_MemoryLayout_Tiled {
                minor_to_major: minor_to_major.as_ptr(),
                minor_to_major_size: minor_to_major.len(),
                ..Default::default()
            },
            r#type: ffi::PJRT_Buffer_MemoryLayout_Type_Tiled,
            ..Default::default()
        };
        let mut tensor = Tensor::zeros(layout.dtype(), layout.shape())?;
        let bytes = tensor.raw_view_mut()?.into_bytes()?;
        // SAFETY: the buffer is live, and the plugin checks the size. The bytes and the layout
        // outlive the event, which is ours.
        unsafe {
            let started = call!(
                self.plugin(),
                PJRT_Buffer_ToHostBuffer {
                    src: self.0.raw,
                    host_layout: &raw mut untiled,
                    dst: bytes.as_mut_ptr().cast(),
                    dst_size: bytes.len(),
                }
            )?;
            self.plugin().finish(started.event)?;
        }
        if layout.is_contiguous() {
            return Ok(tensor);
        }
        Ok(Tensor::copy_of(&TensorView::from_bytes(bytes, layout)?)?)
    }

    fn wait_for_storage(&self) -> Result<Storage<'_>, Cause> {
        let (plugin, buffer) = (self.plugin(), self.0.raw);
        // SAFETY: the buffer is live, and the event is ours.
        unsafe { plugin.finish(call!(plugin, PJRT_Buffer_ReadyEvent { buffer })?.event) }?;
        let storage = self.storage()?;
        // Such an axis reports its bound, and the elements past its real extent were never written.
        match storage.dynamic_axes.first() {
            Some(axis) => Err(format!("axis {axis} has a dynamic extent").into()),
            None => Ok(storage),
        }
    }
}
