//! A plugin's errors.

use std::fmt;

/// A failure that a plugin reported.
/// [`Error::downcast_ref`](crate::Error::downcast_ref) finds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub(super) code: u32,
    pub(super) message: String,
}

impl Status {
    /// The `PJRT_Error_Code`, such as 3 for an invalid argument or 12 for what is not implemented.
    pub fn code(&self) -> u32 {
        self.code
    }
}

/// The plugin's own message.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Status {}
