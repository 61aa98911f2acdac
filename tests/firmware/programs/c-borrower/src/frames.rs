//! Messages over a byte stream.

use core::{ptr, slice};

use dlport::loan::frame;

use crate::{bytes, DlportStatus};

/// The longest message that `dlport_frame_push` gives.
pub const DLPORT_MAX_FRAMED_LEN: usize = 496;
/// The most that framing adds to a message of up to `DLPORT_MAX_FRAMED_LEN` bytes.
pub const DLPORT_FRAME_OVERHEAD: usize = 8;

const _: () = assert!(
    frame::max_encoded_len(DLPORT_MAX_FRAMED_LEN) <= DLPORT_MAX_FRAMED_LEN + DLPORT_FRAME_OVERHEAD
);

static mut DECODER: frame::Decoder<DLPORT_MAX_FRAMED_LEN> = frame::Decoder::new();

/// Writes the frame of a message into `out`, for a byte stream such as a UART. It gives the frame's
/// length, or 0 if that is more than `capacity`.
#[no_mangle]
pub unsafe extern "C" fn dlport_frame_encode(
    message: *const u8,
    len: usize,
    out: *mut u8,
    capacity: usize,
) -> usize {
    if capacity == 0 {
        return 0;
    }
    // SAFETY: the caller gives two separate buffers of these lengths, and `out` is initialised here.
    let (message, out) = unsafe {
        out.write_bytes(0, capacity);
        (
            bytes(message, len),
            slice::from_raw_parts_mut(out, capacity),
        )
    };
    frame::encode(message, out).map_or(0, <[u8]>::len)
}

/// Takes the next byte of the stream. If that completes a message, it sets `message` and `len`, and
/// the message lasts until the next byte. Otherwise it sets `message` to NULL.
///
/// It fails if the byte ended a frame that is damaged or too long, which counts as lost.
#[no_mangle]
pub unsafe extern "C" fn dlport_frame_push(
    byte: u8,
    message: *mut *const u8,
    len: *mut usize,
) -> DlportStatus {
    // SAFETY: no other call is running, and the last message is no longer in use.
    let pushed = unsafe { &mut *ptr::addr_of_mut!(DECODER) }.push(byte);
    let found = pushed.ok().flatten();
    // SAFETY: both pointers are valid.
    unsafe {
        message.write(found.map_or(ptr::null(), <[u8]>::as_ptr));
        len.write(found.map_or(0, <[u8]>::len));
    }
    pushed.map(drop).into()
}
