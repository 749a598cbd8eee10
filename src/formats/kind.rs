//! Telling files apart by their first bytes.

use serde::{Deserialize, Serialize};

use super::{coff, elf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileKind {
    ElfObject,
    SharedLibrary,
    /// An ELF executable or a PE image.
    Executable,
    CoffObject,
    Bitcode,
    Archive,
    ThinArchive,
    Resource,
    Pdb,
    /// Known by its use, not by its content.
    Script,
    /// Known by its use, not by its content.
    SampleProfile,
    #[serde(other)]
    Other,
}

const MAGICS: &[(&[u8], FileKind)] = &[
    (b"!<arch>\n", FileKind::Archive),
    (b"<bigaf>\n", FileKind::Archive),
    (b"!<thin>\n", FileKind::ThinArchive),
    (b"BC\xc0\xde", FileKind::Bitcode),
    (b"\xde\xc0\x17\x0b", FileKind::Bitcode),
    (b"Microsoft C/C++ MSF 7.00\r\n", FileKind::Pdb),
    (
        b"\0\0\0\0\x20\0\0\0\xff\xff\0\0\xff\xff\0\0",
        FileKind::Resource,
    ),
    // Short import objects, big objects, and those of `cl /GL`.
    (b"\0\0\xff\xff", FileKind::CoffObject),
];

impl FileKind {
    /// The first 64 bytes are enough.
    pub fn of(first_bytes: &[u8]) -> Self {
        let first_bytes = &first_bytes[..first_bytes.len().min(64)];
        let mut magics = MAGICS.iter();
        if let Some((_, kind)) = magics.find(|(magic, _)| first_bytes.starts_with(magic)) {
            return *kind;
        }
        match elf::file_type(first_bytes) {
            Some(elf::ET_REL) => Self::ElfObject,
            Some(elf::ET_EXEC) => Self::Executable,
            Some(elf::ET_DYN) => Self::SharedLibrary,
            // A script may start with these letters, but it has no NUL.
            None if first_bytes.starts_with(b"MZ") && first_bytes.contains(&0) => Self::Executable,
            None if coff::is_plain_object(first_bytes) => Self::CoffObject,
            _ => Self::Other,
        }
    }
}

/// What a file's code runs on, in the numbers of its own header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Machine {
    Elf { class: u8, data: u8, machine: u16 },
    Coff(u16),
}
