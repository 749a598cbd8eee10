//! Relocatable ELF objects of either class and byte order.
//!
//! The `object` crate's builder refuses section groups, which nearly every C++ object has.

mod hollow;
mod read;
mod write;

pub use hollow::hollow;
pub(super) use read::read;
pub(super) use write::write;

use super::bytes::Reader;
use crate::formats::elf::{SHN_XINDEX, SHT_LLVM_DEPENDENT_LIBRARIES, SHT_NOBITS, SHT_SYMTAB};

/// `st_info` of a global symbol with no type.
pub const GLOBAL: u64 = 0x10;

const SHT_STRTAB: u64 = 3;
const SHT_RELA: u64 = 4;
const SHT_REL: u64 = 9;
const SHT_GROUP: u64 = 17;
const SHT_SYMTAB_SHNDX: u64 = 18;
const SHT_CREL: u64 = 0x4000_0014;
const SHT_LLVM_ADDRSIG: u64 = 0x6fff_4c03;

const SHF_INFO_LINK: u64 = 0x40;
const SHF_GROUP: u64 = 0x200;

const SHN_LORESERVE: u64 = 0xff00;
const SHN_ABS: u64 = 0xfff1;

#[derive(Clone, Debug)]
pub struct Header {
    /// `e_ident` without its padding.
    ident: [u8; 9],
    machine: u64,
    flags: u64,
}

/// What only an ELF section has.
#[derive(Clone, Debug, Default)]
pub struct Details {
    kind: u64,
    align: u64,
    entry_size: u64,
    /// `sh_info`, or a group's flags.
    info: u64,
    links_to_symbols: bool,
    has_addends: bool,
    /// The symbol that names a group.
    pub signature: Option<usize>,
}

impl Header {
    /// Also returns all the [fields](Self::file_fields).
    fn read(file: &[u8]) -> Option<(Self, [u64; 13])> {
        let mut header = Self {
            ident: *file.first_chunk()?,
            machine: 0,
            flags: 0,
        };
        let fields = header.reader(file, 16)?.numbers(header.file_fields())?;
        [_, header.machine, _, _, _, _, header.flags, ..] = fields;
        Some((header, fields))
    }

    fn reader<'a>(&self, file: &'a [u8], offset: u64) -> Option<Reader<'a>> {
        let rest = file.get(usize::try_from(offset).ok()?..)?;
        Some(Reader::new(rest, self.big_endian()))
    }

    /// The size of an address.
    fn word(&self) -> usize {
        if self.ident[4] == 2 { 8 } else { 4 }
    }

    fn big_endian(&self) -> bool {
        self.ident[5] == 2
    }

    /// The fields after `e_ident`.
    fn file_fields(&self) -> [usize; 13] {
        let word = self.word();
        [2, 2, 4, word, word, word, 4, 2, 2, 2, 2, 2, 2]
    }

    fn section_fields(&self) -> [usize; 10] {
        let word = self.word();
        [4, 4, word, word, word, word, 4, 4, word, word]
    }

    /// Where `r_info` has the symbol and the type: a shift and a mask for each.
    fn relocation_fields(&self) -> [(u32, u64); 2] {
        const EM_MIPS: u64 = 8;
        const HALF: u64 = u32::MAX as u64;
        match self.word() {
            4 => [(8, HALF), (0, 0xff)],
            _ if self.machine == EM_MIPS && !self.big_endian() => [(0, HALF), (32, HALF)],
            _ => [(32, HALF), (0, HALF)],
        }
    }
}
