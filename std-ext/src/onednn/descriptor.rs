//! Says a layout in oneDNN's terms, or why that cannot be done.

use dlport::{DType, DTypeCode, ErrorKind, Expect, capped};

use super::ffi::{self, dnnl_data_type_t};
use crate::{runtime::Cause, tensor::copy::check_host};

const MAX_RANK: usize = ffi::DNNL_MAX_NDIMS as usize;

pub(super) type Layout = capped::Layout<MAX_RANK>;

/// A layout, and the arguments of `dnnl_memory_desc_create_with_strides` for it.
pub(super) struct Description {
    pub(super) layout: Layout,
    pub(super) rank: usize,
    pub(super) dims: [i64; MAX_RANK],
    pub(super) strides: [i64; MAX_RANK],
    pub(super) data_type: dnnl_data_type_t,
}

impl Description {
    pub(super) fn of<T, const N: usize>(view: &capped::View<'_, T, N>) -> Result<Self, Cause> {
        let data_type = data_type(view.dtype())?;
        let layout = check(view)?;
        // oneDNN reads rank 0 as no tensor at all, so a scalar keeps one axis of extent 1.
        let mut description = Self {
            rank: layout.rank().max(1),
            dims: [1; MAX_RANK],
            strides: [1; MAX_RANK],
            data_type,
            layout: layout.clone(),
        };
        let mut dense = 1i64;
        for (axis, (&extent, &stride)) in layout
            .shape()
            .iter()
            .zip(layout.strides())
            .enumerate()
            .rev()
        {
            // A stride that addresses nothing may be anything, but oneDNN would judge it.
            let matters = extent > 1 && !layout.is_empty();
            let stride = if matters { stride } else { dense };
            if stride < 0 {
                return Err(format!("axis {axis} has the negative stride {stride}").into());
            }
            // oneDNN refuses any other overlap itself. This one it lets through, with no promises.
            if stride == 0 {
                return Err(dlport::Error::from(ErrorKind::Overlap { axis, stride }).into());
            }
            description.dims[axis] = extent as i64;
            description.strides[axis] = stride;
            dense = (stride.checked_mul(extent.max(1) as i64)).ok_or(dlport::Error::from(
                ErrorKind::StrideOverflow { axis, stride },
            ))?;
        }
        Ok(description)
    }
}

fn check<T, const N: usize>(view: &capped::View<'_, T, N>) -> Result<Layout, dlport::Error> {
    check_host(view.device())?;
    view.check(&match view.dtype().size() {
        Some(size) => Expect::new().aligned(size),
        None => Expect::new().contiguous(),
    })?;
    view.layout().with_rank_cap()
}

fn data_type(dtype: DType) -> Result<dnnl_data_type_t, dlport::Error> {
    use DTypeCode::*;
    let unsupported = ErrorKind::UnsupportedDType { dtype }.into();
    if dtype.lanes() != 1 || dtype.is_padded() {
        return Err(unsupported);
    }
    Ok(match (dtype.code(), dtype.bits()) {
        (Float, 16) => ffi::dnnl_f16,
        (Float, 32) => ffi::dnnl_f32,
        (Float, 64) => ffi::dnnl_f64,
        (BFloat, _) => ffi::dnnl_bf16,
        (Int, 4) => ffi::dnnl_s4,
        (Int, 8) => ffi::dnnl_s8,
        (Int, 32) => ffi::dnnl_s32,
        (Int, 64) => ffi::dnnl_s64,
        (UInt, 4) => ffi::dnnl_u4,
        (UInt, 8) => ffi::dnnl_u8,
        (Float8E5M2, _) => ffi::dnnl_f8_e5m2,
        (Float8E4M3Fn, _) => ffi::dnnl_f8_e4m3,
        (Float8E8M0Fnu, _) => ffi::dnnl_e8m0,
        (Float4E2M1Fn, _) => ffi::dnnl_f4_e2m1,
        _ => return Err(unsupported),
    })
}
