//! The archive: its manifest, and writing and reading it.

mod hash;
pub mod manifest;
mod name;
mod read;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
#[cfg(test)]
mod tests;
mod threads;
mod write;

pub use crate::layout::{Content, Entry};
pub use manifest::Manifest;
pub use name::has_extension;
#[cfg(fuzzing)]
pub use read::fuzz;
pub use read::{Listing, Refused, Unpacked, list, unpack, verify};
pub use system::symlink;
pub use write::{Packed, Writer};
