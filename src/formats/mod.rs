//! Reading and editing the files that links read.

mod kind;

pub use kind::FileKind;

/// Bytes to write over a file's own, which keeps its size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patch {
    pub offset: u64,
    pub bytes: Vec<u8>,
}
