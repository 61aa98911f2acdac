//! The Arc-backed tensor, and its description.

mod access;
mod copy;
mod display;
mod exchange;
mod layout;
mod ops;

use std::{any::Any, ffi::c_void, sync::Arc};

use dlport::{DType, Device, Element, ErrorKind, Refused, capped};
use layout::{AnyLayout, with_layout};

use crate::{Error, MAX_RANK, TensorLayout};

/// A handle to a tensor of any dtype and device, with up to [`MAX_RANK`] axes.
///
/// Clones, slices and exports share the storage, which lives as long as any of them. A tensor can
/// be changed while it is the only one, or after [`make_mut`](Self::make_mut).
///
/// ```
/// use dlport_std::Tensor;
///
/// let mut tensor = Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?;
/// let row = tensor.select(0, 1)?;
/// assert!(tensor.view_mut::<i32>().is_err());
///
/// *tensor.make_mut::<i32>()?.get_mut(&[1, 0])? = 30;
/// assert_eq!(tensor.to_string(), "[[1, 2],\n [30, 4]]");
/// assert_eq!(row.as_slice::<i32>()?, [3, 4]);
/// # Ok::<(), dlport_std::Error>(())
/// ```
//
// Invariants:
// 1. `data`, `device` and `layout` make a valid view, whose elements stay live and initialised as
//    long as `storage`, and are not written by others while we view them.
// 2. `rights` holds for those elements, and `storage` accepts any bytes in them.
// 3. Whatever else in this crate can reach the elements holds a clone of `storage`.
#[derive(Clone)]
pub struct Tensor {
    storage: Arc<dyn Any + Send + Sync>,
    data: *mut c_void,
    device: Device,
    rights: Rights,
    layout: AnyLayout,
}

/// What the holders of a storage, taken together, may do with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rights {
    ReadOnly,
    /// It is writable, but its producer still has it.
    Shared,
    Exclusive,
}

// SAFETY: the storage is `Send` and `Sync`, and `data` only points into it.
unsafe impl Send for Tensor {}
// SAFETY: a shared reference grants only reads.
unsafe impl Sync for Tensor {}
// The storage is only ever kept or dropped, so a panic cannot leave it half changed.
impl std::panic::UnwindSafe for Tensor {}
impl std::panic::RefUnwindSafe for Tensor {}

impl Tensor {
    /// # Safety
    /// The invariants of `Tensor` must hold.
    #[inline]
    pub(crate) unsafe fn from_storage<const N: usize>(
        storage: Arc<dyn Any + Send + Sync>,
        data: *mut c_void,
        device: Device,
        layout: &capped::Layout<N>,
        rights: Rights,
    ) -> Self {
        Self {
            storage,
            data,
            device,
            rights,
            layout: layout.into(),
        }
    }

    /// Takes a vector as a row-major tensor, without copying it.
    ///
    /// # Errors
    /// If the shape has more than [`MAX_RANK`] axes, or another number of elements.
    pub fn from_vec<T: Element>(
        mut elements: Vec<T>,
        shape: &[usize],
    ) -> Result<Self, Refused<Vec<T>>> {
        let layout = match capped::View::<T, MAX_RANK>::from_slice(&elements, shape) {
            Ok(view) => view.layout().into(),
            Err(error) => return Err(Refused::new(error, elements)),
        };
        // The elements stay put when the vector moves, and only `try_into_vec` reads them through it.
        let data = elements.as_mut_ptr().cast();
        Ok(Self {
            storage: Arc::new(elements),
            data,
            device: Device::CPU,
            rights: Rights::Exclusive,
            layout,
        })
    }

    /// Gives back the vector that [`from_vec`](Self::from_vec) took, without copying it.
    ///
    /// # Errors
    /// Hands the tensor back unless it is the only handle to a `Vec<T>`, and is the start of that
    /// vector in order, with valid elements.
    pub fn try_into_vec<T: Element>(mut self) -> Result<Vec<T>, Refused<Self>> {
        self.take_vec().map_err(|error| Refused::new(error, self))
    }

    /// On success the storage is empty, so the tensor must be dropped unused.
    fn take_vec<T: Element>(&mut self) -> Result<Vec<T>, dlport::Error> {
        let elements = self.raw_view().typed::<T>()?.as_slice()?;
        let (first, len) = (elements.as_ptr(), elements.len());
        let storage = Arc::get_mut(&mut self.storage).ok_or(ErrorKind::NotExclusive)?;
        match storage.downcast_mut::<Vec<T>>() {
            Some(vector) if len == 0 || vector.as_ptr() == first => {
                vector.truncate(len);
                Ok(std::mem::take(vector))
            }
            _ => Err(ErrorKind::NotVector.into()),
        }
    }

    /// The type of an element.
    pub fn dtype(&self) -> DType {
        with_layout!(self, |layout| layout.dtype())
    }

    /// Where the memory is.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        with_layout!(self, |layout| layout.shape())
    }

    /// The distance between neighbours on each axis, in elements.
    pub fn strides(&self) -> &[i64] {
        with_layout!(self, |layout| layout.strides())
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        with_layout!(self, |layout| layout.len())
    }

    /// Whether an extent is 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the tensor is dense and row-major, ignoring axes of extent 1. An empty one is.
    pub fn is_contiguous(&self) -> bool {
        with_layout!(self, |layout| layout.is_contiguous())
    }

    /// The whole layout.
    pub fn layout(&self) -> TensorLayout {
        self.layout.widened()
    }

    /// The pointer or device handle that the layout's offsets count from.
    pub fn base_ptr(&self) -> *const c_void {
        self.data
    }

    /// The address of element 0, on a device that has addresses.
    pub fn as_ptr(&self) -> *const c_void {
        self.data
            .wrapping_byte_offset(with_layout!(self, |layout| layout.byte_offset()))
    }

    /// Whether the producer forbade writes.
    pub fn is_read_only(&self) -> bool {
        self.rights == Rights::ReadOnly
    }

    /// # Safety
    /// If the caller changes the storage, it must then drop the tensor unused.
    #[cfg(any(
        feature = "candle-0_11",
        feature = "image-0_25",
        feature = "ndarray-0_17"
    ))]
    pub(crate) unsafe fn storage_mut(&mut self) -> &mut Arc<dyn Any + Send + Sync> {
        &mut self.storage
    }

    /// Puts what was attempted, and this tensor's description, before an error.
    pub(crate) fn cannot(&self, action: &'static str) -> impl Fn(dlport::Error) -> Error {
        move |cause| {
            let (dtype, shape, device) = (self.dtype(), self.shape(), self.device);
            Error::new(
                format!("cannot {action} {dtype}{shape:?} on {device}"),
                cause,
            )
        }
    }
}

/// Whether a refusal only means that the inline layout was too small.
fn is_above_cap(error: &dlport::Error) -> bool {
    matches!(error.kind(), ErrorKind::RankAboveCap { .. })
}
