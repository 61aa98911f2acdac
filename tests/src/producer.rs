//! A foreign producer: builds any managed tensor, valid or not, and counts calls of its deleter.

use std::{
    ptr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use dlport::abi::*;
use dlport_std::{Error, Tensor};
use serde::Deserialize;

/// Which managed struct to build.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Abi {
    Versioned,
    Legacy,
}

/// A managed tensor, as `tests/cases/README.md` describes it.
#[derive(Clone, Debug, Deserialize)]
pub struct Descriptor {
    pub abi: Abi,
    pub version: Option<(u32, u32)>,
    #[serde(default)]
    pub flags: u64,
    pub device: (i32, i32),
    pub dtype: (u8, u8, u16),
    pub ndim: Option<i32>,
    pub shape: Vec<i64>,
    #[serde(default)]
    pub shape_null: bool,
    pub strides: Option<Vec<i64>>,
    #[serde(default)]
    pub data_null: bool,
    #[serde(default)]
    pub data_align: usize,
    #[serde(default)]
    pub byte_offset: u64,
    #[serde(default)]
    pub deleter_null: bool,
    #[serde(default, rename = "span_hex", with = "hex")]
    pub span: Vec<u8>,
    #[serde(default)]
    pub first_offset: usize,
}

impl Descriptor {
    /// A valid, writable `uint8` tensor on the CPU, with NULL strides.
    pub fn bytes(shape: &[i64], span: &[u8]) -> Self {
        Self {
            abi: Abi::Versioned,
            version: Some((1, 4)),
            flags: 0,
            device: (1, 0),
            dtype: (1, 8, 1),
            ndim: None,
            shape: shape.to_vec(),
            shape_null: false,
            strides: None,
            data_null: false,
            data_align: 0,
            byte_offset: 0,
            deleter_null: false,
            span: span.to_vec(),
            first_offset: 0,
        }
    }

    /// Lays the tensor out in memory.
    pub fn produce(&self) -> Produced {
        let mut memory = vec![0; self.span.len() + 64];
        // How far `data` lies past the start of the span.
        let lead = self.first_offset.wrapping_sub(self.byte_offset as usize);
        let start = self
            .data_align
            .wrapping_sub(memory.as_ptr().addr())
            .wrapping_sub(lead)
            % 64;
        memory[start..][..self.span.len()].copy_from_slice(&self.span);
        let data = memory.as_mut_ptr().wrapping_add(start).wrapping_add(lead);

        let (mut shape, mut strides) = (self.shape.clone(), self.strides.clone());
        let ndim = self.ndim.unwrap_or(shape.len() as i32);
        // A rank that an importer accepts must not send it past the arrays.
        for axes in [Some(&mut shape), strides.as_mut()].into_iter().flatten() {
            axes.resize(axes.len().max(ndim.clamp(0, 64) as usize), 1);
        }
        let (code, bits, lanes) = self.dtype;
        let dl_tensor = DLTensor {
            data: if self.data_null {
                ptr::null_mut()
            } else {
                data.cast()
            },
            device: DLDevice {
                device_type: DLDeviceType(self.device.0),
                device_id: self.device.1,
            },
            ndim,
            dtype: DLDataType {
                code: DLDataTypeCode(code),
                bits,
                lanes,
            },
            shape: if self.shape_null {
                ptr::null_mut()
            } else {
                shape.as_mut_ptr()
            },
            strides: strides.as_mut().map_or(ptr::null_mut(), Vec::as_mut_ptr),
            byte_offset: self.byte_offset,
        };
        let deleted = Arc::new(AtomicUsize::new(0));
        let manager_ctx = Arc::as_ptr(&deleted).cast_mut().cast();
        let (major, minor) = self.version.unwrap_or((1, 0));
        Produced {
            abi: self.abi,
            versioned: Box::into_raw(Box::new(DLManagedTensorVersioned {
                version: DLPackVersion { major, minor },
                manager_ctx,
                deleter: (!self.deleter_null).then_some(count_versioned),
                flags: self.flags,
                dl_tensor,
            })),
            legacy: Box::into_raw(Box::new(DLManagedTensor {
                dl_tensor,
                manager_ctx,
                deleter: (!self.deleter_null).then_some(count_legacy),
            })),
            deleted,
            _arrays: (memory, shape, strides),
        }
    }
}

unsafe extern "C" fn count_versioned(this: *mut DLManagedTensorVersioned) {
    // SAFETY: the context is the counter, which lives as long as the struct.
    unsafe { &*(*this).manager_ctx.cast::<AtomicUsize>() }.fetch_add(1, Ordering::SeqCst);
}

unsafe extern "C" fn count_legacy(this: *mut DLManagedTensor) {
    // SAFETY: the context is the counter, which lives as long as the struct.
    unsafe { &*(*this).manager_ctx.cast::<AtomicUsize>() }.fetch_add(1, Ordering::SeqCst);
}

/// A tensor in memory, under both ABIs. Its deleter only counts, so a second call is seen.
pub struct Produced {
    abi: Abi,
    pub versioned: *mut DLManagedTensorVersioned,
    pub legacy: *mut DLManagedTensor,
    deleted: Arc<AtomicUsize>,
    _arrays: (Vec<u8>, Vec<i64>, Option<Vec<i64>>),
}

impl Produced {
    /// How often the deleter has been called.
    pub fn deleted(&self) -> usize {
        self.deleted.load(Ordering::SeqCst)
    }

    /// Imports it through the descriptor's ABI.
    ///
    /// # Safety
    /// The tensor must be dropped before `self`, and only elements within the span read.
    pub unsafe fn import(&self) -> Result<Tensor, Error> {
        // SAFETY: the struct and its arrays are live; the caller vouches for the rest.
        unsafe {
            match self.abi {
                Abi::Versioned => Tensor::from_raw(self.versioned),
                Abi::Legacy => Tensor::from_raw(self.legacy),
            }
        }
    }
}

impl Drop for Produced {
    fn drop(&mut self) {
        // SAFETY: both came from `Box::into_raw`, and the deleter frees neither.
        drop(unsafe { (Box::from_raw(self.versioned), Box::from_raw(self.legacy)) });
    }
}
