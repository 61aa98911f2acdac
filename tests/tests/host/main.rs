//! `dlport_std::host` against a real borrower, which has its own mapping of the same file.

mod caches;
mod calls;
mod lifetimes;
mod regions;
mod rig;
mod threads;
