//! Our names for dtypes against TVM-FFI's, on every valid dtype.

use std::{ffi::c_int, slice};

use dlport_std::abi::{DLDataType, DLDataTypeCode};
use dlport_std::{DType, DTypeCode};
use libloading::{Library, Symbol};

use crate::common::{library, runtime};

// The bridge has no use for these two functions, so it does not declare them.
#[allow(dead_code)]
#[path = "../../src/tvm_ffi/sys.rs"]
mod sys;

use sys::{Handle, TVMFFIAny, TVMFFIByteArray, TVMFFIObject};

struct Names<'l> {
    to_string: Symbol<'l, unsafe extern "C" fn(*const DLDataType, *mut TVMFFIAny) -> c_int>,
    from_string: Symbol<'l, unsafe extern "C" fn(*const TVMFFIByteArray, *mut DLDataType) -> c_int>,
    release: Symbol<'l, unsafe extern "C" fn(Handle) -> c_int>,
}

impl Names<'_> {
    fn print(&self, dtype: DType) -> Option<String> {
        let mut any = TVMFFIAny::zeroed(sys::kTVMFFINone);
        // SAFETY: the call stores a small string, or a string object that is ours to release.
        let bytes = unsafe {
            if (self.to_string)(&dtype.into(), &mut any) != 0 {
                return None;
            }
            if any.type_index == sys::kTVMFFISmallStr {
                slice::from_raw_parts((&raw const any.payload).cast(), any.small_str_len as usize)
                    .to_vec()
            } else {
                let cell = any.payload.v_ptr.cast::<TVMFFIObject>().add(1);
                let cell = &*cell.cast::<TVMFFIByteArray>();
                let bytes = slice::from_raw_parts(cell.data.cast(), cell.size).to_vec();
                (self.release)(any.payload.v_ptr);
                bytes
            }
        };
        Some(String::from_utf8(bytes).unwrap())
    }

    fn parse(&self, name: &str) -> Option<DLDataType> {
        let mut dtype = DType::BOOL.into();
        // SAFETY: both pointers are live for the call.
        let status =
            unsafe { (self.from_string)(&TVMFFIByteArray::new(name.as_bytes()), &mut dtype) };
        (status == 0).then_some(dtype)
    }
}

#[test]
fn names_agree_on_every_valid_dtype() {
    runtime();
    // SAFETY: it is the runtime that is already loaded.
    let library = unsafe { Library::new(library()) }.unwrap();
    // SAFETY: these are the header's signatures.
    let tvm = unsafe {
        Names {
            to_string: library.get("TVMFFIDataTypeToString").unwrap(),
            from_string: library.get("TVMFFIDataTypeFromString").unwrap(),
            release: library.get("TVMFFIObjectDecRef").unwrap(),
        }
    };
    let scalars = (0..=u16::MAX)
        .map(u16::to_le_bytes)
        .filter_map(|[code, bits]| {
            let code = DLDataTypeCode(code);
            DType::try_from(DLDataType {
                code,
                bits,
                lanes: 1,
            })
            .ok()
        });
    let mut agreed = 0;
    for scalar in scalars {
        let ours = scalar.to_string();
        if scalar.code() == DTypeCode::Complex {
            assert_eq!(
                (tvm.print(scalar), tvm.parse(&ours)),
                (None, None),
                "{ours}"
            );
            continue;
        }
        if ours == "handle32" {
            assert_eq!(tvm.print(scalar).as_deref(), Some("handle"));
            assert_eq!(tvm.parse(&ours), Some(scalar.into()));
            continue;
        }
        for dtype in
            (0..=u16::MAX).filter_map(|lanes| DType::new(scalar.code(), scalar.bits(), lanes).ok())
        {
            let theirs = tvm.print(dtype).unwrap();
            assert_eq!(theirs, dtype.to_string());
            assert_eq!(tvm.parse(&theirs), Some(dtype.into()));
            assert_eq!(theirs.parse(), Ok(dtype));
            agreed += 1;
        }
    }
    // 42 kinds of number in up to 32767 lanes, and `handle`.
    assert_eq!(agreed, 42 * 32767 + 1);
}
