//! Buffers, and the two ways in which a tensor becomes one.

use std::{
    ffi::c_void,
    fmt,
    sync::{Arc, Mutex},
};

use dlport::{DType, DeviceType, Expect, Raw, capped};

use super::{Device, Plugin, client::IN_CALLBACK, dtype, ffi};
use crate::{Error, Tensor, runtime::Cause, tensor::copy::check_host};

/// An array on a device, which never changes. Clones share it, on any thread.
#[derive(Clone)]
pub struct Buffer(pub(super) Arc<Object>);

/// Shared by the buffer's clones and the tensors over it: an external reference alone does not
/// survive `PJRT_Buffer_Destroy`.
pub(super) struct Object {
    pub(super) raw: *mut ffi::PJRT_Buffer,
    /// Whether we hold an external reference. A plugin need not count those atomically.
    pub(super) pinned: Mutex<bool>,
    /// What a view shows. The plugin has a share too, but ours is usually the last, which keeps a
    /// stranger's deleter from running inside the plugin.
    _viewed: Option<Arc<Tensor>>,
    device: Device,
}

// SAFETY: a PJRT buffer is tied to no thread.
unsafe impl Send for Object {}
// SAFETY: a PJRT buffer is thread-safe but for its external references, which `pinned` guards.
unsafe impl Sync for Object {}

impl Drop for Object {
    fn drop(&mut self) {
        let (plugin, buffer) = (self.device.client().plugin(), self.raw);
        // SAFETY: the buffer is ours, its client is live, and no tensor is left to read it. Nobody
        // is left to hear of a failure.
        unsafe {
            if self.pinned.get_mut().is_ok_and(|pinned| *pinned) {
                let _ = call!(
                    plugin,
                    PJRT_Buffer_DecreaseExternalReferenceCount { buffer }
                );
            }
            let _ = call!(plugin, PJRT_Buffer_Destroy { buffer });
        }
    }
}

impl Buffer {
    /// Views a share of a tensor, without copying it. The plugin never gets to write it.
    ///
    /// # Errors
    /// If the tensor is not contiguous or not in the device's memory, its dtype is sub-byte or not
    /// one of PJRT's, a `bool` is invalid, or the plugin refuses. XLA's CPU plugin needs an address
    /// that is aligned to 64 bytes, as [`Tensor::zeros`] and [`Tensor::copy_of`] give.
    pub fn new(device: &Device, tensor: &Tensor) -> Result<Self, Error> {
        let view = tensor.raw_view();
        Self::share(device, tensor).map_err(cannot("share", &view, device))
    }

    fn share(device: &Device, tensor: &Tensor) -> Result<Self, Cause> {
        let view = tensor.raw_view();
        dtype::check_shareable(view.dtype())?;
        let element_type = dtype::to_element_type(view.dtype())?;
        let ours = device.to_dlpack().ok_or("DLPack has no such device")?;
        if !(ours.device_type() == DeviceType::Cpu && view.device().is_host_readable()) {
            view.check(&Expect::new().device(ours))?;
        }
        // The CPU plugin takes any other layout too, and then computes as if it were row-major.
        view.check(&Expect::new().contiguous())?;
        check_bools(&view)?;
        let dims = dims(&view)?;
        let viewed = Arc::new(tensor.clone());
        let plugins_share = Arc::into_raw(viewed.clone());
        // SAFETY: the dims outlive the call and describe the elements, which stay live and unwritten
        // until `release`. A view is written only if it is donated, which `Executable::run` forbids.
        let created = unsafe {
            call!(
                device.client().plugin(),
                PJRT_Client_CreateViewOfDeviceBuffer {
                    client: device.client().raw(),
                    device_buffer_ptr: first_element(&view).cast_mut(),
                    dims: dims.as_ptr(),
                    num_dims: dims.len(),
                    element_type,
                    device: device.raw(),
                    on_delete_callback: Some(release),
                    on_delete_callback_arg: plugins_share.cast_mut().cast(),
                }
            )
        };
        // The header does not say whether a failure calls back. XLA's does not.
        if created.is_err() && Arc::strong_count(&viewed) == 2 {
            // SAFETY: the plugin made no buffer, and has not released its share.
            drop(unsafe { Arc::from_raw(plugins_share) });
        }
        // SAFETY: the buffer is new, and on this device.
        Ok(unsafe { Self::adopt(created?.buffer, device, Some(viewed)) })
    }

    /// Copies host memory of any layout and alignment to a device.
    ///
    /// # Errors
    /// If the memory is not host-readable, its dtype is packed or not one of PJRT's, a `bool` is
    /// invalid, or memory runs out.
    pub fn copy_of<T, const N: usize>(
        device: &Device,
        source: &capped::View<'_, T, N>,
    ) -> Result<Self, Error> {
        let source = source.clone().untyped();
        Self::upload(device, &source).map_err(cannot("copy", &source, device))
    }

    fn upload<const N: usize>(
        device: &Device,
        source: &capped::View<'_, Raw, N>,
    ) -> Result<Self, Cause> {
        let r#type = dtype::to_element_type(source.dtype())?;
        check_host(source.device())?;
        check_bools(source)?;
        // A plugin makes no promise to stay out of the gaps, so it gets none.
        let dense = (!source.layout().is_contiguous())
            .then(|| Tensor::copy_of(source))
            .transpose()?;
        let dims = dims(source)?;
        let plugin = device.client().plugin();
        // SAFETY: the dims describe the row-major data, which these semantics let the plugin read
        // only during the call. The buffer and the event are new, and so ours.
        unsafe {
            let created = call!(
                plugin,
                PJRT_Client_BufferFromHostBuffer {
                    client: device.client().raw(),
                    data: dense.as_ref().map_or(first_element(source), Tensor::as_ptr),
                    r#type,
                    dims: dims.as_ptr(),
                    num_dims: dims.len(),
                    host_buffer_semantics: ffi::PJRT_HostBufferSemantics_kImmutableOnlyDuringCall,
                    device: device.raw(),
                }
            )?;
            let buffer = Self::adopt(created.buffer, device, None);
            plugin.finish(created.done_with_host_buffer)?;
            Ok(buffer)
        }
    }

    /// # Safety
    /// `raw` must be a live buffer on `device`, and ours to destroy.
    pub(super) unsafe fn adopt(
        raw: *mut ffi::PJRT_Buffer,
        device: &Device,
        viewed: Option<Arc<Tensor>>,
    ) -> Self {
        Self(Arc::new(Object {
            raw,
            pinned: Mutex::new(false),
            _viewed: viewed,
            device: device.clone(),
        }))
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    pub(super) fn plugin(&self) -> &Plugin {
        self.device().client().plugin()
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer(on {:?})", self.device())
    }
}

/// # Safety
/// `share` must come from `Arc::<Tensor>::into_raw`, and is given up.
unsafe extern "C" fn release(_elements: *mut c_void, share: *mut c_void) {
    let outer = IN_CALLBACK.replace(true);
    // SAFETY: the caller's promise.
    drop(unsafe { Arc::from_raw(share.cast::<Tensor>()) });
    IN_CALLBACK.set(outer);
}

fn cannot<const N: usize>(
    action: &str,
    view: &capped::View<'_, Raw, N>,
    device: &Device,
) -> impl FnOnce(Cause) -> Error {
    move |cause| {
        let (dtype, shape) = (view.dtype(), view.shape());
        Error::new(
            format!("cannot {action} {dtype}{shape:?} for {device:?}"),
            cause,
        )
    }
}

/// Compiled code takes each `bool` to be 0 or 1.
fn check_bools<const N: usize>(view: &capped::View<'_, Raw, N>) -> Result<(), dlport::Error> {
    if view.dtype() == DType::BOOL && view.device().is_host_readable() {
        view.clone().typed::<bool>()?;
    }
    Ok(())
}

/// An empty tensor's address may be anything, so the plugin gets one that passes its checks.
fn first_element<const N: usize>(view: &capped::View<'_, Raw, N>) -> *const c_void {
    if view.layout().is_empty() {
        return std::ptr::without_provenance(256);
    }
    view.as_ptr()
}

fn dims<const N: usize>(view: &capped::View<'_, Raw, N>) -> Result<Vec<i64>, dlport::Error> {
    // XLA multiplies out an empty shape too, and ends the process if that overflows.
    let filled: Vec<_> = view.shape().iter().map(|&extent| extent.max(1)).collect();
    capped::Layout::<N>::row_major(view.dtype(), &filled)?;
    Ok(view.shape().iter().map(|&extent| extent as i64).collect())
}
