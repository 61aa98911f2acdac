//! Fails the build if a struct is laid out otherwise than C lays it out.

use core::mem::offset_of;

use super::*;

/// Picks a figure: for 64-bit targets, for 32-bit ones, and for those of them that align `i64` to 4.
#[allow(dead_code, reason = "Rust 1.88 overlooks uses in `const _`")]
const fn by_target(wide: usize, narrow: usize, packed: usize) -> usize {
    match (size_of::<usize>(), align_of::<i64>()) {
        (8, _) => wide,
        (_, 8) => narrow,
        _ => packed,
    }
}

macro_rules! assert_layout {
    ($name:ty = $size:tt { $($field:ident: $offset:tt),* $(,)? }) => {
        const _: () = {
            assert!(size_of::<$name>() == by_target $size);
            $(assert!(offset_of!($name, $field) == by_target $offset);)*
        };
    };
}

const _: () = assert!(size_of::<usize>() >= 4, "16-bit targets are not supported");

assert_layout!(DLPackVersion = (8, 8, 8) { major: (0, 0, 0), minor: (4, 4, 4) });
assert_layout!(DLDevice = (8, 8, 8) { device_type: (0, 0, 0), device_id: (4, 4, 4) });
assert_layout!(DLDataType = (4, 4, 4) { code: (0, 0, 0), bits: (1, 1, 1), lanes: (2, 2, 2) });
assert_layout!(DLTensor = (48, 40, 36) {
    data: (0, 0, 0),
    device: (8, 4, 4),
    ndim: (16, 12, 12),
    dtype: (20, 16, 16),
    shape: (24, 20, 20),
    strides: (32, 24, 24),
    byte_offset: (40, 32, 28),
});
assert_layout!(DLManagedTensor = (64, 48, 44) {
    dl_tensor: (0, 0, 0),
    manager_ctx: (48, 40, 36),
    deleter: (56, 44, 40),
});
assert_layout!(DLManagedTensorVersioned = (80, 64, 60) {
    version: (0, 0, 0),
    manager_ctx: (8, 8, 8),
    deleter: (16, 12, 12),
    flags: (24, 16, 16),
    dl_tensor: (32, 24, 24),
});
assert_layout!(DLPackExchangeAPIHeader = (16, 12, 12) { version: (0, 0, 0), prev_api: (8, 8, 8) });
assert_layout!(DLPackExchangeAPI = (56, 32, 32) {
    header: (0, 0, 0),
    managed_tensor_allocator: (16, 12, 12),
    managed_tensor_from_py_object_no_sync: (24, 16, 16),
    managed_tensor_to_py_object_no_sync: (32, 20, 20),
    dltensor_from_py_object_no_sync: (40, 24, 24),
    current_work_stream: (48, 28, 28),
});
