//! The archive: its manifest, and writing and reading it.

mod entry;
pub mod manifest;

pub use entry::{Content, Entry};
pub use manifest::Manifest;
