//! Taking objects and libraries apart, and writing what is left of them.
//!
//! All that is written comes from the values here, so no padding or stale table is carried over.

mod bytes;
mod coff;
mod elf;
pub mod import;
mod library;
mod object;
#[cfg(test)]
mod tests;

pub use elf::hollow;
pub use library::{Library, Member};
pub use object::{Object, Purpose, Section};
