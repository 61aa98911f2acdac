//! PJRT's element types as dtypes, and back.

use dlport::{DType, DTypeCode, DTypeCode::*, ErrorKind};

use super::ffi::*;
use crate::runtime::Cause;

/// The C API's type, the number of the same `xla::PrimitiveType`, and DLPack's code and bits.
const TYPES: [(PJRT_Buffer_Type, i32, DTypeCode, u8); 28] = [
    (PJRT_Buffer_Type_PRED, 1, Bool, 8),
    (PJRT_Buffer_Type_S2, 26, Int, 2),
    (PJRT_Buffer_Type_S4, 21, Int, 4),
    (PJRT_Buffer_Type_S8, 2, Int, 8),
    (PJRT_Buffer_Type_S16, 3, Int, 16),
    (PJRT_Buffer_Type_S32, 4, Int, 32),
    (PJRT_Buffer_Type_S64, 5, Int, 64),
    (PJRT_Buffer_Type_U2, 27, UInt, 2),
    (PJRT_Buffer_Type_U4, 22, UInt, 4),
    (PJRT_Buffer_Type_U8, 6, UInt, 8),
    (PJRT_Buffer_Type_U16, 7, UInt, 16),
    (PJRT_Buffer_Type_U32, 8, UInt, 32),
    (PJRT_Buffer_Type_U64, 9, UInt, 64),
    (PJRT_Buffer_Type_F16, 10, Float, 16),
    (PJRT_Buffer_Type_F32, 11, Float, 32),
    (PJRT_Buffer_Type_F64, 12, Float, 64),
    (PJRT_Buffer_Type_BF16, 16, BFloat, 16),
    (PJRT_Buffer_Type_C64, 15, Complex, 64),
    (PJRT_Buffer_Type_C128, 18, Complex, 128),
    (PJRT_Buffer_Type_F8E3M4, 29, Float8E3M4, 8),
    (PJRT_Buffer_Type_F8E4M3, 28, Float8E4M3, 8),
    (PJRT_Buffer_Type_F8E4M3B11FNUZ, 23, Float8E4M3B11Fnuz, 8),
    (PJRT_Buffer_Type_F8E4M3FN, 20, Float8E4M3Fn, 8),
    (PJRT_Buffer_Type_F8E4M3FNUZ, 25, Float8E4M3Fnuz, 8),
    (PJRT_Buffer_Type_F8E5M2, 19, Float8E5M2, 8),
    (PJRT_Buffer_Type_F8E5M2FNUZ, 24, Float8E5M2Fnuz, 8),
    (PJRT_Buffer_Type_F8E8M0FNU, 33, Float8E8M0Fnu, 8),
    (PJRT_Buffer_Type_F4E2M1FN, 32, Float4E2M1Fn, 4),
];

/// On the host, PJRT gives each sub-byte element a byte, so those dtypes must be padded.
pub(super) fn to_element_type(dtype: DType) -> Result<PJRT_Buffer_Type, dlport::Error> {
    (TYPES.iter())
        .find(|&&(.., code, bits)| DType::new(code, bits, 1).map(DType::padded) == Ok(dtype))
        .map(|&(element_type, ..)| element_type)
        .ok_or(ErrorKind::UnsupportedDType { dtype }.into())
}

pub(super) fn from_element_type(element_type: PJRT_Buffer_Type) -> Result<DType, Cause> {
    let &(.., code, bits) = (TYPES.iter())
        .find(|row| row.0 == element_type)
        .ok_or_else(|| format!("PJRT's element type {element_type} has no dtype"))?;
    Ok(DType::new(code, bits, 1)?.padded())
}

pub(super) fn from_primitive_type(primitive_type: i32) -> Option<DType> {
    let row = TYPES.iter().find(|row| row.1 == primitive_type)?;
    from_element_type(row.0).ok()
}

/// How a device stores sub-byte elements is the plugin's secret, so they cannot be shared.
pub(super) fn check_shareable(dtype: DType) -> Result<(), Cause> {
    if dtype.bits() < 8 {
        return Err(format!("{dtype} crosses only by copy, one element to a byte").into());
    }
    Ok(())
}
