//! Ownership of oneDNN's objects.

use std::ptr;

use super::{Library, Status, ffi::dnnl_status_t};

/// An object of oneDNN's, destroyed on drop.
#[derive(Debug)]
pub(super) struct Owned<T> {
    raw: *mut T,
    destroy: unsafe extern "C" fn(*mut T) -> dnnl_status_t,
}

impl<T> Owned<T> {
    pub(super) fn raw(&self) -> *mut T {
        self.raw
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: `create` paired the object with its destructor, and this is its only owner.
        unsafe { (self.destroy)(self.raw) };
    }
}

impl Library {
    /// # Safety
    /// If `create` succeeds, it must have stored a new object that `destroy` frees.
    pub(super) unsafe fn create<T>(
        &self,
        destroy: unsafe extern "C" fn(*mut T) -> dnnl_status_t,
        create: impl FnOnce(*mut *mut T) -> dnnl_status_t,
    ) -> Result<Owned<T>, Status> {
        let mut raw = ptr::null_mut();
        self.check(create(&raw mut raw))?;
        Ok(Owned { raw, destroy })
    }
}
