//! The plain values that messages carry.

use core::fmt;

use super::Message;
use crate::{Error, ErrorKind};

/// How a call ended: a code and the offending value.
///
/// Code 0 is success, positive codes are [`Error::code`], and negative ones are the application's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Status {
    code: i32,
    value: i64,
}

impl Status {
    /// Success, with the value 0.
    pub const OK: Self = Self::new(0, 0);

    /// Any status. With code 0, `value` can carry a small result.
    pub const fn new(code: i32, value: i64) -> Self {
        Self { code, value }
    }

    /// The code.
    pub const fn code(self) -> i32 {
        self.code
    }

    /// The offending value, as [`Error::value`] gives it, or the application's own.
    pub const fn value(self) -> i64 {
        self.value
    }

    /// Whether the code is 0.
    pub const fn is_ok(self) -> bool {
        self.code == 0
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        Self::new(error.code(), error.value())
    }
}

impl From<ErrorKind> for Status {
    fn from(kind: ErrorKind) -> Self {
        Error::from(kind).into()
    }
}

impl<E: Into<Self>> From<Result<(), E>> for Status {
    fn from(result: Result<(), E>) -> Self {
        result.map_or_else(Into::into, |()| Self::OK)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code {
            0 => write!(f, "success (value {})", self.value),
            1.. => write!(f, "dlport error {} (value {})", self.code, self.value),
            _ => write!(f, "application error {} (value {})", self.code, self.value),
        }
    }
}

/// The opaque bytes of a reply. Those past `len` are zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct ReplyNote {
    pub(super) bytes: [u8; Message::MAX_NOTE_LEN],
    pub(super) len: u8,
}

impl ReplyNote {
    pub(super) const EMPTY: Self = Self {
        bytes: [0; Message::MAX_NOTE_LEN],
        len: 0,
    };

    pub(super) fn new(note: &[u8]) -> Result<Self, Error> {
        if note.len() > Message::MAX_NOTE_LEN {
            let limit = Message::MAX_LEN;
            return Err(ErrorKind::MessageTooLong { limit }.into());
        }
        let mut bytes = Self::EMPTY.bytes;
        for (to, from) in bytes.iter_mut().zip(note) {
            *to = *from;
        }
        Ok(Self {
            bytes,
            len: note.len() as u8,
        })
    }

    pub(super) fn as_slice(&self) -> &[u8] {
        self.bytes.get(..usize::from(self.len)).unwrap_or_default()
    }
}

/// Per-tensor affine quantisation: a stored `q` stands for `scale * (q - zero_point)`.
///
/// The scale is held as the bits of an `f32`, so no floating-point code is linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Quantisation {
    scale_bits: u32,
    zero_point: i32,
}

impl Quantisation {
    /// Takes the scale as [`f32::to_bits`] gives it.
    pub const fn new(scale_bits: u32, zero_point: i32) -> Self {
        Self {
            scale_bits,
            zero_point,
        }
    }

    /// The scale, for [`f32::from_bits`]. It is not checked, and may be any value.
    pub const fn scale_bits(self) -> u32 {
        self.scale_bits
    }

    /// The stored value that stands for zero. CMSIS-NN's and QNN's offsets are its negation.
    pub const fn zero_point(self) -> i32 {
        self.zero_point
    }
}

/// What both ends of a link can handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Limits {
    pub(super) calls: u8,
    pub(super) tensors: u8,
    pub(super) rank: u8,
    pub(super) message: u32,
}

impl Limits {
    /// What a lender's hello states: only the longest reply that it takes.
    pub(super) const LENDER: Self = Self {
        calls: 0,
        tensors: 0,
        rank: 0,
        message: Message::MAX_LEN as u32,
    };

    /// Calls and standing loans in flight at once.
    pub const fn calls(self) -> usize {
        self.calls as usize
    }

    /// Tensors in one call.
    pub const fn tensors(self) -> usize {
        self.tensors as usize
    }

    /// The greatest rank of a tensor.
    pub const fn rank(self) -> usize {
        self.rank as usize
    }

    /// The length in bytes of the longest message that the borrower can receive.
    pub const fn message_len(self) -> usize {
        self.message as usize
    }
}
