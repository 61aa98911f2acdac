//! The host's side of loans.
