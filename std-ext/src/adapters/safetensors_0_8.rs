//! Reads tensors in place from a `safetensors` file, and lends ours to that crate's writer.
//!
//! The format aligns nothing. A misaligned tensor can be exported, copied and read as bytes, and
//! only a typed view refuses it. The format is little-endian, so a big-endian host is refused every
//! dtype wider than a byte.
//!
//! ```
//! use dlport_std::{Tensor, safetensors_0_8::MappedFile};
//! use safetensors::tensor::TensorView;
//!
//! let path = std::env::temp_dir().join(format!("bias-{}.safetensors", std::process::id()));
//! let bias = Tensor::from_vec(vec![0.5f32, 1.5], &[2])?;
//! safetensors::serialize_to_file([("bias", TensorView::try_from(&bias)?)], None, &path)?;
//!
//! // SAFETY: nothing changes the file while it is mapped.
//! let mapped = unsafe { MappedFile::open(&path) }?.tensor("bias")?;
//! assert_eq!(mapped.to_vec::<f32>()?, [0.5, 1.5]);
//! # drop(mapped);
//! # std::fs::remove_file(path)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::{collections::HashMap, fmt, fs::File, path::Path, sync::Arc};

use dlport::{DType, DTypeCode, Device, ErrorKind, Raw, capped};
use memmap2::Mmap;
use safetensors::tensor::{Dtype, Metadata, SafeTensorError, TensorView as SafeView};

use crate::{Error, Tensor, TensorLayout, TensorView, tensor::Rights};

/// The limit that the `safetensors` crate sets.
const MAX_HEADER_BYTES: u64 = 100_000_000;

const DTYPES: [(Dtype, DTypeCode); 22] = [
    (Dtype::BOOL, DTypeCode::Bool),
    (Dtype::I8, DTypeCode::Int),
    (Dtype::I16, DTypeCode::Int),
    (Dtype::I32, DTypeCode::Int),
    (Dtype::I64, DTypeCode::Int),
    (Dtype::U8, DTypeCode::UInt),
    (Dtype::U16, DTypeCode::UInt),
    (Dtype::U32, DTypeCode::UInt),
    (Dtype::U64, DTypeCode::UInt),
    (Dtype::F16, DTypeCode::Float),
    (Dtype::F32, DTypeCode::Float),
    (Dtype::F64, DTypeCode::Float),
    (Dtype::BF16, DTypeCode::BFloat),
    (Dtype::C64, DTypeCode::Complex),
    (Dtype::F8_E4M3, DTypeCode::Float8E4M3Fn),
    (Dtype::F8_E4M3FNUZ, DTypeCode::Float8E4M3Fnuz),
    (Dtype::F8_E5M2, DTypeCode::Float8E5M2),
    (Dtype::F8_E5M2FNUZ, DTypeCode::Float8E5M2Fnuz),
    (Dtype::F8_E8M0, DTypeCode::Float8E8M0Fnu),
    (Dtype::F6_E2M3, DTypeCode::Float6E2M3Fn),
    (Dtype::F6_E3M2, DTypeCode::Float6E3M2Fn),
    (Dtype::F4, DTypeCode::Float4E2M1Fn),
];

/// Each of the format's dtypes that this host can use in place, with ours.
fn dtypes() -> impl Iterator<Item = (Dtype, DType)> {
    DTYPES
        .into_iter()
        .filter(|(theirs, _)| cfg!(target_endian = "little") || theirs.bitsize() <= 8)
        .filter_map(|(theirs, code)| {
            Some((theirs, DType::new(code, theirs.bitsize() as u8, 1).ok()?))
        })
}

/// A mapped `safetensors` file whose header has been checked.
pub struct MappedFile {
    map: Arc<Mmap>,
    header: Metadata,
    names: Vec<String>,
}

impl MappedFile {
    /// Maps a file read-only, and reads its header.
    ///
    /// # Errors
    /// If the file cannot be mapped, or its header is malformed or does not account for every byte.
    /// The cause is an [`std::io::Error`] or a [`SafeTensorError`].
    ///
    /// # Safety
    /// Nothing may change or truncate the file while this value, a tensor from it or an export of
    /// one is live.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let context = || format!("cannot map {}", path.display());
        // SAFETY: the caller's promise.
        let map = File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
        let map = Arc::new(map.map_err(|cause| Error::new(context(), cause))?);
        let header = read_header(&map).map_err(|cause| Error::new(context(), cause))?;
        let names = header.offset_keys();
        Ok(Self { map, header, names })
    }

    /// The names of the tensors, in the order of their data.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// The header's free-form `__metadata__`.
    pub fn metadata(&self) -> Option<&HashMap<String, String>> {
        self.header.metadata().as_ref()
    }

    /// A read-only tensor in the mapping, which it keeps alive.
    ///
    /// # Errors
    /// If there is no such tensor, or its dtype or shape is one that a [`Tensor`] cannot have.
    pub fn tensor(&self, name: &str) -> Result<Tensor, Error> {
        let info = (self.header.info(name)).ok_or_else(|| {
            let cause = SafeTensorError::TensorNotFound(name.to_owned());
            Error::new("cannot read from the file", cause)
        })?;
        // `read_header` has checked that the tensors tile the end of the file.
        let data = &self.map[self.map.len() - self.header.data_len()..];
        let (start, end) = info.data_offsets;
        let view = view_bytes(info.dtype, &info.shape, &data[start..end])
            .map_err(|cause| Error::new(format!("cannot read tensor `{name}`"), cause))?;
        // SAFETY: the view lies in the mapping, which by `open`'s contract does not change.
        Ok(unsafe {
            Tensor::from_storage(
                self.map.clone(),
                view.base_ptr().cast_mut(),
                Device::CPU,
                view.layout(),
                Rights::ReadOnly,
            )
        })
    }
}

impl fmt::Debug for MappedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MappedFile")
            .field("names", &self.names)
            .finish_non_exhaustive()
    }
}

// `SafeTensors::read_metadata` adds the lengths unchecked, so a crafted header can make it panic.
fn read_header(file: &[u8]) -> Result<Metadata, SafeTensorError> {
    let (length, rest) = (file.split_first_chunk()).ok_or(SafeTensorError::HeaderTooSmall)?;
    let length = u64::from_le_bytes(*length);
    if length > MAX_HEADER_BYTES {
        return Err(SafeTensorError::HeaderTooLarge);
    }
    let (json, data) =
        (rest.split_at_checked(length as usize)).ok_or(SafeTensorError::InvalidHeaderLength)?;
    let header: Metadata =
        serde_json::from_slice(json).map_err(SafeTensorError::InvalidHeaderDeserialization)?;
    if header.data_len() != data.len() {
        return Err(SafeTensorError::MetadataIncompleteBuffer);
    }
    Ok(header)
}

fn view_bytes<'a>(
    dtype: Dtype,
    shape: &[usize],
    bytes: &'a [u8],
) -> Result<TensorView<'a, Raw>, Error> {
    let (_, ours) = (dtypes().find(|&(theirs, _)| theirs == dtype))
        .ok_or_else(|| Error::new("", format!("{dtype} has no DLPack dtype on this host")))?;
    let layout = TensorLayout::row_major(ours, shape)?;
    Ok(TensorView::from_bytes(bytes, layout)?)
}

/// Views a tensor that the `safetensors` crate found in some bytes.
///
/// # Errors
/// If its dtype or shape is one that a view cannot have.
pub fn from_tensor_view<'a>(view: &SafeView<'a>) -> Result<TensorView<'a, Raw>, Error> {
    view_bytes(view.dtype(), view.shape(), view.data())
}

/// Lends a view's bytes to [`safetensors::serialize`] or [`safetensors::serialize_to_file`].
///
/// # Errors
/// If the view is not contiguous or not host-readable, the format lacks its dtype, its elements
/// end inside a byte, or its extents overflow the format's arithmetic.
pub fn to_tensor_view<'a, T, const N: usize>(
    view: &capped::View<'a, T, N>,
) -> Result<SafeView<'a>, Error> {
    let (dtype, shape) = (view.dtype(), view.shape());
    let context = || format!("cannot write {dtype}{shape:?} as safetensors");
    let refused = |cause: dlport::Error| Error::new(context(), cause);
    let (theirs, _) = (dtypes().find(|&(_, ours)| ours == dtype))
        .ok_or_else(|| refused(ErrorKind::UnsupportedDType { dtype }.into()))?;
    let bytes = view.clone().untyped().as_bytes().map_err(refused)?;
    // `SafeView::new` forms this product unchecked, and an empty tensor's extents can be anything.
    (shape.iter().chain([&theirs.bitsize()]))
        .try_fold(1usize, |product, &factor| product.checked_mul(factor))
        .ok_or(SafeTensorError::ValidationOverflow)
        .and_then(|_bits| SafeView::new(theirs, shape.to_vec(), bytes))
        .map_err(|cause| Error::new(context(), cause))
}

/// As [`to_tensor_view`]. [`Tensor::to_contiguous`] prepares any other layout.
impl<'a> TryFrom<&'a Tensor> for SafeView<'a> {
    type Error = Error;

    fn try_from(tensor: &'a Tensor) -> Result<Self, Error> {
        to_tensor_view(&tensor.raw_view())
    }
}
