//! A producer whose every allocation is of the exact size, and whose deleter really frees them.

use std::ffi::c_void;
use std::mem::offset_of;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dlport::abi::{DLManagedTensor, DLManagedTensorVersioned, DLTensor};
use dlport_fuzz::{noise, poison};

use crate::case::{Array, Case};

static DELETED: AtomicUsize = AtomicUsize::new(0);

/// Calls of the deleter since the last tensor was produced.
pub fn deleted() -> usize {
    DELETED.load(Relaxed)
}

/// One tensor under both ABIs. It is the `manager_ctx` of each.
pub struct Produced {
    pub versioned: *mut DLManagedTensorVersioned,
    pub legacy: *mut DLManagedTensor,
    pub memory: Box<[u8]>,
    /// How far into `memory` the `data` pointer is.
    pub base: i128,
    pub data: *mut c_void,
    axes: [Box<[i64]>; 2],
}

impl Produced {
    /// Lays a case out. The deleter frees the result, or else [`free`] does.
    pub fn new(case: &Case) -> *mut Self {
        DELETED.store(0, Relaxed);
        let described = &case.described;
        let span = match case.address {
            Some(_) => 0..0,
            None => described.span().unwrap(),
        };
        let this = Box::into_raw(Box::new(Self {
            versioned: ptr::null_mut(),
            legacy: ptr::null_mut(),
            memory: noise((span.end - span.start) as usize, 0),
            base: -span.start,
            data: ptr::null_mut(),
            axes: [&described.shape, &described.strides].map(|axes| axes.as_slice().into()),
        }));
        // SAFETY: it was just allocated.
        let produced = unsafe { &mut *this };
        if described.dtype.code.0 == 6 {
            // Valid `bool`s, but for one in a hundred or so.
            (produced.memory.iter_mut()).for_each(|byte| *byte &= if *byte < 4 { 3 } else { 1 });
        }
        produced.data = match case.address {
            Some(address) => ptr::without_provenance_mut(address),
            None => (produced
                .memory
                .as_mut_ptr()
                .wrapping_offset(produced.base as isize))
            .cast(),
        };
        let pointer = |axes: &mut [i64], array| match array {
            Array::Given => axes.as_mut_ptr(),
            Array::Null => ptr::null_mut(),
            Array::Misaligned => axes.as_mut_ptr().wrapping_byte_add(4),
        };
        let dl_tensor = DLTensor {
            data: produced.data,
            device: case.device,
            ndim: case.ndim,
            dtype: described.dtype,
            shape: pointer(&mut produced.axes[0], case.shape),
            strides: pointer(&mut produced.axes[1], case.strides),
            byte_offset: described.byte_offset as u64,
        };
        produced.legacy = Box::into_raw(Box::new(DLManagedTensor {
            dl_tensor,
            manager_ctx: this.cast(),
            deleter: case.has_deleter.then_some(delete_legacy),
        }));
        produced.versioned = Box::into_raw(Box::new(DLManagedTensorVersioned {
            version: case.version,
            manager_ctx: this.cast(),
            deleter: case.has_deleter.then_some(delete_versioned),
            flags: case.flags,
            dl_tensor,
        }));
        if case.version.major != 1 {
            // Another major version promises nothing after the deleter.
            let size = size_of::<DLManagedTensorVersioned>();
            // SAFETY: the struct was just written, and has no padding.
            let bytes = unsafe { std::slice::from_raw_parts(produced.versioned.cast(), size) };
            poison(&bytes[offset_of!(DLManagedTensorVersioned, flags)..]);
        }
        this
    }

    /// Frees the shape and strides, as PyTorch may while its export lives.
    pub fn free_axes(&mut self) {
        self.axes = Default::default();
    }
}

/// # Safety
/// `this` came from [`Produced::new`], and is not used again.
pub unsafe fn free(this: *mut Produced) {
    // SAFETY: all three came from `Box::into_raw`.
    unsafe {
        let this = Box::from_raw(this);
        drop((Box::from_raw(this.versioned), Box::from_raw(this.legacy)));
    }
}

unsafe extern "C" fn delete_versioned(this: *mut DLManagedTensorVersioned) {
    DELETED.fetch_add(1, Relaxed);
    // SAFETY: the context is the `Produced`, and a deleter is called once.
    unsafe { free((*this).manager_ctx.cast()) }
}

unsafe extern "C" fn delete_legacy(this: *mut DLManagedTensor) {
    DELETED.fetch_add(1, Relaxed);
    // SAFETY: as in `delete_versioned`.
    unsafe { free((*this).manager_ctx.cast()) }
}
