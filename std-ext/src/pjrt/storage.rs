//! What a buffer holds, and in which order.

use dlport::DType;

use super::{Buffer, dtype, ffi};
use crate::runtime::{Cause, c::list};
use crate::{Error, TensorLayout};

/// How a plugin keeps a buffer, which need not be row-major.
pub(super) struct Storage<'a> {
    /// As if there were no tiles.
    pub(super) layout: TensorLayout,
    pub(super) minor_to_major: &'a [i64],
    pub(super) tiled: bool,
    /// The axes whose extent in `layout` is only a bound.
    pub(super) dynamic_axes: &'a [usize],
}

impl Buffer {
    /// The type of an element, without waiting for the buffer. A sub-byte one is padded.
    ///
    /// # Errors
    /// If DLPack cannot describe the buffer: it is a token, say, or has too many axes.
    pub fn dtype(&self) -> Result<DType, Error> {
        Ok(self.describe()?.dtype())
    }

    /// The extent of each axis, without waiting for the buffer. A dynamic one gives its bound.
    ///
    /// # Errors
    /// As for [`dtype`](Self::dtype).
    pub fn shape(&self) -> Result<Vec<usize>, Error> {
        Ok(self.describe()?.shape().to_vec())
    }

    fn describe(&self) -> Result<TensorLayout, Error> {
        (self.storage().map(|storage| storage.layout))
            .map_err(|cause| Error::new(format!("cannot describe {self:?}"), cause))
    }

    pub(super) fn storage(&self) -> Result<Storage<'_>, Cause> {
        let (plugin, buffer) = (self.plugin(), self.0.raw);
        // SAFETY: the buffer is live and owns the lists, and the union is read as its type says.
        unsafe {
            // First, because asking a token about its axes ends the process.
            let element_type = call!(plugin, PJRT_Buffer_ElementType { buffer })?.r#type;
            let dtype = dtype::from_element_type(element_type)?;
            let dims = call!(plugin, PJRT_Buffer_Dimensions { buffer })?;
            let stored = call!(plugin, PJRT_Buffer_GetMemoryLayout { buffer })?.layout;
            if stored.r#type != ffi::PJRT_Buffer_MemoryLayout_Type_Tiled {
                return Err("its layout is not given as an order of axes".into());
            }
            let minor_to_major = list(
                stored.tiled.minor_to_major,
                stored.tiled.minor_to_major_size,
            );
            let dynamic = call!(plugin, PJRT_Buffer_DynamicDimensionIndices { buffer })?;
            Ok(Storage {
                layout: dense_layout(dtype, list(dims.dims, dims.num_dims), minor_to_major)?,
                minor_to_major,
                tiled: stored.tiled.num_tiles != 0,
                dynamic_axes: list(dynamic.dynamic_dim_indices, dynamic.num_dynamic_dims),
            })
        }
    }
}

/// A layout without gaps, whose axes vary in this order, fastest first.
pub(super) fn dense_layout(
    dtype: DType,
    dims: &[i64],
    minor_to_major: &[i64],
) -> Result<TensorLayout, Cause> {
    let extent = |&axis| usize::try_from(*dims.get(usize::try_from(axis).ok()?)?).ok();
    let place = |axis| minor_to_major.iter().position(|&it| it == axis);
    let stored_shape: Option<Vec<_>> = minor_to_major.iter().map(extent).collect();
    let places: Option<Vec<_>> = (0..dims.len() as i64).map(place).collect();
    let (stored_shape, places) = (stored_shape.zip(places))
        .ok_or_else(|| format!("{dims:?} in the order {minor_to_major:?} is not a layout"))?;
    Ok(TensorLayout::column_major(dtype, &stored_shape)?.permute(&places)?)
}
