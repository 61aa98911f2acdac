//! TVM-FFI's errors, in both directions.

use std::{ffi::c_int, fmt, panic::Location, ptr};

use super::Runtime;
use super::sys::{TVMFFIByteArray, TVMFFIErrorCell, kTVMFFIError};
use crate::{Error, runtime::c::text};

/// An error as TVM-FFI carries it. Find it with [`Error::downcast_ref`], or return it from a closure.
///
/// Bytes that are not UTF-8 arrive as U+FFFD.
///
/// ```
/// use dlport_std::{Error, tvm_ffi::Raised};
///
/// let error = Error::from(Raised::new("IndexError", "no row 7"));
/// assert_eq!(error.to_string(), "IndexError: no row 7");
/// assert_eq!(error.downcast_ref().map(Raised::kind), Some("IndexError"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Raised {
    kind: String,
    message: String,
    backtrace: String,
}

impl Raised {
    /// An error whose backtrace starts at the caller. Python raises the exception named `kind`.
    #[track_caller]
    pub fn new(kind: impl Into<String>, message: impl Into<String>) -> Self {
        Self::untraced(kind, message).through(Location::caller())
    }

    /// Puts a context, which may be nothing, before the message.
    pub(super) fn prefaced(mut self, context: &str) -> Self {
        if !context.is_empty() {
            self.message = format!("{context}: {}", self.message);
        }
        self
    }

    pub(super) fn untraced(kind: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            message: message.into(),
            backtrace: String::new(),
        }
    }

    /// Adds an outer frame, in the form that TVM-FFI's Python side parses.
    pub(super) fn through(mut self, place: &Location<'_>) -> Self {
        let (file, line) = (place.file(), place.line());
        self.backtrace += &format!("  File \"{file}\", line {line}, in <rust>\n");
        self
    }

    /// The class of the error, such as `TypeError`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// One line a frame, the innermost first.
    pub fn backtrace(&self) -> &str {
        &self.backtrace
    }
}

impl Runtime {
    /// Fetches the error behind the status of a call that has just returned on this thread.
    pub(super) fn check(self, status: c_int) -> Result<(), Raised> {
        if status == 0 {
            return Ok(());
        }
        let mut handle = ptr::null_mut();
        // SAFETY: the call stores NULL, or the reference that the thread held.
        let error = unsafe {
            (self.api().TVMFFIErrorMoveFromRaised)(&mut handle);
            self.adopt(handle)
        };
        let Some(error) = error.filter(|error| error.type_index() == kTVMFFIError) else {
            let message = format!("the call returned {status} without raising an error");
            return Err(Raised::untraced("RuntimeError", message));
        };
        // SAFETY: an error starts with this cell, whose texts live as long as it does.
        let [kind, message, backtrace] = unsafe {
            let cell = &*error.cell::<TVMFFIErrorCell>();
            [&cell.kind, &cell.message, &cell.backtrace].map(|it| text(it.data, it.size))
        };
        Err(Raised {
            kind,
            message,
            backtrace,
        })
    }

    /// Leaves an error for the caller of a closure, and gives the status to return.
    pub(super) fn raise(self, raised: &Raised) -> c_int {
        let [kind, message, backtrace] = [&raised.kind, &raised.message, &raised.backtrace]
            .map(|text| TVMFFIByteArray::new(text.as_bytes()));
        let mut handle = ptr::null_mut();
        // SAFETY: the texts are live, and are copied. The handle stays NULL if memory runs out.
        // Raising takes a reference of its own.
        unsafe {
            (self.api().TVMFFIErrorCreate)(&kind, &message, &backtrace, &mut handle);
            if let Some(error) = self.adopt(handle) {
                (self.api().TVMFFIErrorSetRaised)(error.as_ptr());
            }
        }
        -1
    }
}

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)
    }
}

impl std::error::Error for Raised {}

impl From<Raised> for Error {
    fn from(raised: Raised) -> Self {
        Self::new(String::new(), raised)
    }
}
