//! Who calls the deleter: import and export.

mod abi;
mod buffer;
#[cfg(feature = "alloc")]
mod heap;
mod import;
mod offer;
mod outgoing;
mod owner;
mod parts;
mod slot;

pub use abi::Abi;
pub use buffer::Buffer;
pub use import::Imported;
pub use offer::{Export, IgnoreReadOnly, Offer};
pub use owner::{Managed, Owner};
pub use parts::Parts;
pub use slot::{Exporter, Slot};
