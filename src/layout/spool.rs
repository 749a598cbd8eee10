//! Where the new contents of a rewritten input wait to be packed.

use std::io::{self, BufWriter, Write};

use tempfile::NamedTempFile;

use super::tree::Rewrite;
use crate::discover::has_room;

/// Memory for all of a link's rewritten inputs together.
pub const BUDGET: u64 = 4 << 20;

pub enum Spool {
    Memory(Vec<u8>),
    File(BufWriter<NamedTempFile>),
}

impl Spool {
    /// For about `size` bytes. Memory serves while `budget` lasts, and where no file can be had.
    pub fn new(size: u64, budget: u64) -> Self {
        let wanted = size > budget && has_room(&std::env::temp_dir(), size.saturating_mul(3));
        match wanted.then(|| NamedTempFile::with_prefix("linkrepro-")) {
            Some(Ok(file)) => Self::File(BufWriter::new(file)),
            _ => Self::Memory(Vec::new()),
        }
    }

    pub fn finish(self) -> Option<Rewrite> {
        Some(match self {
            Self::Memory(mut bytes) => {
                bytes.shrink_to_fit();
                Rewrite::Whole(bytes)
            }
            Self::File(file) => {
                let file = file.into_inner().ok()?;
                let size = file.as_file().metadata().ok()?.len();
                Rewrite::Spooled(file.into_temp_path(), size)
            }
        })
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Memory(all) => all.write(bytes),
            Self::File(file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Memory(_) => Ok(()),
            Self::File(file) => file.flush(),
        }
    }
}
