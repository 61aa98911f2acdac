//! Every cause of failure, with its number, message and offending value.

// If any crate in the build turns on `thiserror-no-std/std`, the derive names `std::error::Error`.
#[allow(unused_imports)]
use core as std;

use crate::{DType, DTypeCode, Device, Excerpt};

/// The cause of an [`Error`](crate::Error). Each discriminant is the cause's stable number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror_no_std::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[allow(
    missing_docs,
    reason = "each field is explained by its variant's message"
)]
#[non_exhaustive]
#[repr(u16)]
pub enum ErrorKind {
    /// The pointer to the struct itself is NULL.
    #[error("the tensor pointer is NULL")]
    NullTensor = 1,
    /// The struct is of another major version.
    #[error("DLPack version {major}.{minor} is not 1.x")]
    Version { major: u32, minor: u32 } = 2,
    /// The device type is not one of DLPack 1.4.
    #[error("unknown device type {code}")]
    UnknownDevice { code: i32 } = 3,
    /// The dtype code is not one of DLPack 1.4.
    #[error("unknown dtype code {code}")]
    UnknownDType { code: u8 } = 4,
    /// The dtype code does not allow this width.
    #[error("{code} cannot have {bits} bits")]
    DTypeBits { code: DTypeCode, bits: u8 } = 5,
    /// The lane count is 0 or too high.
    #[error("{code} cannot have {lanes} lanes")]
    DTypeLanes { code: DTypeCode, lanes: u16 } = 6,
    /// `ndim` is below 0.
    #[error("rank {rank} is negative")]
    NegativeRank { rank: i32 } = 7,
    /// There are more axes than the rank cap holds.
    #[error("rank {rank} is above the cap of {cap}")]
    RankAboveCap { rank: usize, cap: usize } = 8,
    /// `shape` is NULL although there are axes.
    #[error("the shape is NULL at rank {rank}")]
    NullShape { rank: usize } = 9,
    /// `shape` or `strides` is not aligned for `int64_t`.
    #[error("the shape or strides at {address:#x} are misaligned")]
    MisalignedAxes { address: usize } = 10,
    /// An extent is below 0.
    #[error("extent {extent} on axis {axis} is negative")]
    NegativeExtent { axis: usize, extent: i64 } = 11,
    /// An extent does not fit both `usize` and `i64`.
    #[error("extent {extent} on axis {axis} is too large for this target")]
    ExtentTooLarge { axis: usize, extent: u64 } = 12,
    /// The product of the extents does not fit `isize`.
    #[error("the element count overflows at extent {extent} on axis {axis}")]
    CountOverflow { axis: usize, extent: usize } = 13,
    /// The distance that the strides cover does not fit `isize`.
    #[error("stride {stride} on axis {axis} overflows")]
    StrideOverflow { axis: usize, stride: i64 } = 14,
    /// The size of this many elements does not fit `isize`.
    #[error("the size of {elements} elements of {dtype} overflows")]
    SizeOverflow { elements: usize, dtype: DType } = 15,
    /// The byte offset, alone or with the span, does not fit `isize`.
    #[error("byte offset {byte_offset:#x} overflows")]
    OffsetOverflow { byte_offset: u64 } = 16,
    /// `data` is NULL although there are elements.
    #[error("the data is NULL, with {elements} elements")]
    NullData { elements: usize } = 17,
    /// The elements would reach address 0 or the end of the address space.
    #[error("the elements around {address:#x} wrap the address space")]
    AddressWrap { address: usize } = 18,

    /// The text is not a dtype's name.
    #[error("{name:?} is not a dtype, such as float32, int8x4, bool or float8_e4m3fn")]
    DTypeName { name: Excerpt } = 20,
    /// The text is not a device's name.
    #[error("{name:?} is not a device, such as cpu or cuda:0")]
    DeviceName { name: Excerpt } = 21,

    /// There is no such axis.
    #[error("there is no axis {axis} at rank {rank}")]
    AxisOutOfBounds { axis: usize, rank: usize } = 30,
    /// An index is not below its extent.
    #[error("index {index} is out of bounds on axis {axis}, of extent {extent}")]
    IndexOutOfBounds {
        axis: usize,
        index: usize,
        extent: usize,
    } = 31,
    /// A range is reversed or ends past its extent.
    #[error("{start}..{end} is not a range on axis {axis}, of extent {extent}")]
    RangeOutOfBounds {
        axis: usize,
        start: usize,
        end: usize,
        extent: usize,
    } = 32,
    /// A slice's step is 0.
    #[error("the step on axis {axis} is 0")]
    ZeroStep { axis: usize } = 33,
    /// A permutation names an axis twice.
    #[error("axis {axis} is named twice")]
    RepeatedAxis { axis: usize } = 34,
    /// The strides cannot express the new shape.
    #[error("reshaping across axis {axis} needs a copy")]
    ReshapeNeedsCopy { axis: usize } = 35,
    /// Element 0 of a packed view would not start a byte.
    #[error("a packed view cannot start {bit} bits into a byte")]
    PackedStart { bit: u8 } = 36,
    /// The layout reaches outside its buffer.
    #[error("the layout covers bytes {start}..{end} of a buffer of {len}")]
    OutOfBuffer {
        start: isize,
        end: isize,
        len: usize,
    } = 37,

    /// The dtype is not the one asked for.
    #[error("expected {expected}, found {found}")]
    DTypeMismatch { expected: DType, found: DType } = 40,
    /// The device is not the one asked for.
    #[error("expected device {expected}, found {found}")]
    DeviceMismatch { expected: Device, found: Device } = 41,
    /// The number of axes, indices or strides is not the one asked for.
    #[error("expected rank {expected}, found {found}")]
    RankMismatch { expected: usize, found: usize } = 42,
    /// An extent is not the one asked for.
    #[error("expected extent {expected} on axis {axis}, found {found}")]
    ExtentMismatch {
        axis: usize,
        expected: usize,
        found: usize,
    } = 43,
    /// The number of elements is not the one that the shape has.
    #[error("the shape has {expected} elements, but there are {found}")]
    CountMismatch { expected: usize, found: usize } = 44,
    /// The tensor is not dense and row-major.
    #[error("not contiguous: axis {axis} has stride {stride}")]
    NotContiguous { axis: usize, stride: i64 } = 45,
    /// Element 0 is not aligned as its type or the caller needs.
    #[error("address {address:#x} is not aligned to {align} bytes")]
    Misaligned { address: usize, align: usize } = 46,
    /// This program cannot read the device's memory.
    #[error("the memory of {device} cannot be read from here")]
    NotHostReadable { device: Device } = 47,
    /// A byte of a `bool` is neither 0 nor 1.
    #[error("the bool at byte offset {byte_offset} holds {value}")]
    InvalidBool { byte_offset: isize, value: u8 } = 48,
    /// Without `alloc`: axes overlap so much, and so unevenly, that a check would outlast the span.
    #[error("checking these overlapping bools would take {steps} steps")]
    EntangledBools { steps: usize } = 49,
    /// The call does not apply to this dtype.
    #[error("this call does not take {dtype}")]
    UnsupportedDType { dtype: DType } = 50,
    /// There is no such lane.
    #[error("there is no lane {lane} in {dtype}")]
    LaneOutOfBounds { lane: u16, dtype: DType } = 51,

    /// The producer forbade writes.
    #[error("the tensor is read-only")]
    ReadOnly = 60,
    /// Someone else may still use the memory.
    #[error("the tensor's memory is shared")]
    NotExclusive = 61,
    /// Two indices may name the same memory.
    #[error("elements may overlap: axis {axis} has stride {stride}")]
    Overlap { axis: usize, stride: i64 } = 62,
    /// The legacy ABI cannot say that shared data is read-only.
    #[error("the legacy ABI cannot mark shared data read-only")]
    LegacyReadOnly = 63,
    /// Only a versioned tensor can say that elements are padded.
    #[error("{dtype} needs the flags of a versioned tensor")]
    PaddedNeedsFlags { dtype: DType } = 64,
    /// The slot's last export has not been reclaimed.
    #[error("the slot still holds an export")]
    SlotBusy = 65,
    /// The allocator refused.
    #[error("cannot allocate {bytes} bytes")]
    OutOfMemory { bytes: usize } = 66,
    /// A vector cannot be made of this storage without a copy.
    #[error("the elements do not start a vector that can be taken")]
    NotVector = 67,
    /// For an [`Export`](crate::Export) to report a failure of its own, under its own number.
    #[error("the owner refused to export, with code {code}")]
    OwnerRefused { code: i32 } = 68,
}

impl ErrorKind {
    pub(super) fn value(&self) -> i64 {
        use ErrorKind::*;
        match *self {
            NullTensor
            | DTypeName { .. }
            | DeviceName { .. }
            | ReadOnly
            | NotExclusive
            | LegacyReadOnly
            | SlotBusy
            | NotVector => 0,
            UnknownDType { code: value }
            | DTypeBits { bits: value, .. }
            | PackedStart { bit: value }
            | InvalidBool { value, .. } => value.into(),
            DTypeLanes { lanes: value, .. } | LaneOutOfBounds { lane: value, .. } => value.into(),
            Version { major, .. } => major.into(),
            UnknownDevice { code: value }
            | NegativeRank { rank: value }
            | OwnerRefused { code: value } => value.into(),
            NegativeExtent { extent: value, .. }
            | StrideOverflow { stride: value, .. }
            | NotContiguous { stride: value, .. }
            | Overlap { stride: value, .. } => value,
            ExtentTooLarge { extent: value, .. } | OffsetOverflow { byte_offset: value } => {
                value as i64
            }
            RankAboveCap { rank: value, .. }
            | NullShape { rank: value }
            | MisalignedAxes { address: value }
            | CountOverflow { extent: value, .. }
            | SizeOverflow {
                elements: value, ..
            }
            | NullData { elements: value }
            | AddressWrap { address: value }
            | AxisOutOfBounds { axis: value, .. }
            | IndexOutOfBounds { index: value, .. }
            | RangeOutOfBounds { end: value, .. }
            | ZeroStep { axis: value }
            | RepeatedAxis { axis: value }
            | ReshapeNeedsCopy { axis: value }
            | RankMismatch { found: value, .. }
            | ExtentMismatch { found: value, .. }
            | CountMismatch { found: value, .. }
            | Misaligned { address: value, .. }
            | EntangledBools { steps: value }
            | OutOfMemory { bytes: value } => value as i64,
            OutOfBuffer { start, end, .. } => (if start < 0 { start } else { end }) as i64,
            DeviceMismatch { found: device, .. } | NotHostReadable { device } => {
                device.device_type() as i64
            }
            DTypeMismatch { found: dtype, .. }
            | UnsupportedDType { dtype }
            | PaddedNeedsFlags { dtype } => {
                dtype.code() as i64 | i64::from(dtype.bits()) << 8 | i64::from(dtype.lanes()) << 16
            }
        }
    }
}
