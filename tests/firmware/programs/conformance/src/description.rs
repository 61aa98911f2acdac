//! Builds the structs that a foreign producer would, right or wrong, and imports them.

use core::{cell::Cell, ffi::c_void, ptr};

use dlport::{Error, Imported, abi::*};

/// The fields of a managed tensor, apart from its data.
#[derive(Clone, Copy)]
pub struct Description {
    /// `None` for the legacy ABI.
    pub version: Option<[u32; 2]>,
    pub flags: u64,
    pub device: [i32; 2],
    pub dtype: (u8, u8, u16),
    pub ndim: i32,
    pub shape: Option<&'static [i64]>,
    pub strides: Option<&'static [i64]>,
    pub byte_offset: u64,
    pub deleter_null: bool,
}

impl Description {
    /// Imports the tensor, gives the outcome to `inspect`, and then counts the deleter's calls.
    ///
    /// # Safety
    /// `inspect` may view the elements only if they are live and writable.
    pub unsafe fn import(
        &self,
        data: *mut u8,
        inspect: impl FnOnce(Result<Imported, Error>),
    ) -> u32 {
        let deleted = Cell::new(0);
        let manager_ctx: *mut c_void = deleted.as_ptr().cast();
        let axes = |axes: Option<&[i64]>| axes.map_or(ptr::null_mut(), |a| a.as_ptr().cast_mut());
        let (code, bits, lanes) = self.dtype;
        let dl_tensor = DLTensor {
            data: data.cast(),
            device: DLDevice {
                device_type: DLDeviceType(self.device[0]),
                device_id: self.device[1],
            },
            ndim: self.ndim,
            dtype: DLDataType {
                code: DLDataTypeCode(code),
                bits,
                lanes,
            },
            shape: axes(self.shape),
            strides: axes(self.strides),
            byte_offset: self.byte_offset,
        };
        if let Some([major, minor]) = self.version {
            let mut managed = DLManagedTensorVersioned {
                version: DLPackVersion { major, minor },
                manager_ctx,
                deleter: (!self.deleter_null).then_some(count_versioned),
                flags: self.flags,
                dl_tensor,
            };
            // SAFETY: the struct outlives `inspect`, and the caller vouches for the elements.
            inspect(unsafe { Imported::from_raw(&raw mut managed) });
        } else {
            let mut managed = DLManagedTensor {
                dl_tensor,
                manager_ctx,
                deleter: (!self.deleter_null).then_some(count_legacy),
            };
            // SAFETY: as for the versioned struct.
            inspect(unsafe { Imported::from_raw(&raw mut managed) });
        }
        deleted.get()
    }
}

unsafe extern "C" fn count_versioned(managed: *mut DLManagedTensorVersioned) {
    // SAFETY: the context is the counter of the `import` that is running.
    unsafe { *(*managed).manager_ctx.cast::<u32>() += 1 }
}

unsafe extern "C" fn count_legacy(managed: *mut DLManagedTensor) {
    // SAFETY: the context is the counter of the `import` that is running.
    unsafe { *(*managed).manager_ctx.cast::<u32>() += 1 }
}
