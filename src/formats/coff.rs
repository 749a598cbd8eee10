//! Headers of COFF objects, big objects and PE images.

use std::borrow::Cow;

use super::LONGEST_NAME;
use super::fields::{decimal, little, until_nul};
use super::source::Window;
use super::table::Table;

pub const I386: u16 = 0x14c;
pub const SECTION_HEADER_SIZE: usize = 40;

/// x86, x86-64, ARM, Thumb, ARMv7, ARM64, ARM64EC, ARM64X, MIPS, Itanium, PowerPC, and any.
const MACHINES: &[u64] = &[
    0x14c, 0x8664, 0x1c0, 0x1c2, 0x1c4, 0xaa64, 0xa641, 0xa64e, 0x166, 0x200, 0x1f0, 0,
];
pub const BIG_OBJECT: &[u8] = b"\xc7\xa1\xba\xd1\xee\xba\xa9\x4b\xaf\x20\xfa\xf6\x6a\xa4\xdc\xb8";
/// The digits of a long section name's offset, after `//`.
pub const BASE64: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Where in the string table a section's name is, if its header's `field` was too short for it.
pub fn long_name(field: &[u8]) -> Option<u64> {
    match field {
        [b'/', b'/', digits @ ..] => digits.iter().try_fold(0, |number, digit| {
            Some(number * 64 + memchr::memchr(*digit, BASE64)? as u64)
        }),
        [b'/', digits @ ..] => decimal(digits),
        _ => None,
    }
}

/// A plain object has no magic: it starts with its machine, and has no optional header.
pub fn is_plain_object(head: &[u8]) -> bool {
    little(head, 0, 2).is_some_and(|machine| MACHINES.contains(&machine))
        && little(head, 16, 2) == Some(0)
        && head[..16] != [0; 16]
}

#[derive(Clone, Copy)]
pub struct Section {
    pub header: [u8; SECTION_HEADER_SIZE],
}

impl Section {
    fn field(self, offset: usize) -> u64 {
        little(&self.header, offset, 4).unwrap_or(0)
    }

    pub fn size(self) -> u64 {
        self.field(16)
    }

    pub fn offset(self) -> u64 {
        self.field(20)
    }

    pub fn is_code(self) -> bool {
        self.field(36) & 0x2000_0020 != 0
    }

    /// `strings` is the result of [`Coff::section_names`].
    pub(super) fn name<'a>(&'a self, strings: &'a Table) -> Cow<'a, [u8]> {
        let long = self.long_name().and_then(|offset| strings.name(offset));
        long.unwrap_or(until_nul(&self.header[..8]).into())
    }

    fn long_name(self) -> Option<u64> {
        long_name(until_nul(&self.header[..8]))
    }
}

pub struct Coff<'a> {
    pub machine: u16,
    /// Where the file header is: past the DOS stub and the signature in an image, else zero.
    pub header_offset: u64,
    pub symbols_offset: u64,
    pub symbol_count: u64,
    pub symbol_size: usize,
    window: &'a Window<'a>,
    table: Table<'a>,
}

impl<'a> Coff<'a> {
    pub(super) fn parse(window: &'a Window<'a>) -> Option<Self> {
        let head = &window.head[..];
        let mut coff = Self {
            machine: 0,
            header_offset: 0,
            symbols_offset: 0,
            symbol_count: 0,
            symbol_size: 18,
            window,
            table: Table::default(),
        };
        if head.starts_with(b"\0\0\xff\xff") {
            coff.machine = little(head, 6, 2)? as u16;
            // The others with this magic, import objects and those of `cl /GL`, have no sections.
            if head.get(12..28) == Some(BIG_OBJECT) {
                coff.table = window.table(56, little(head, 44, 4)? * SECTION_HEADER_SIZE as u64)?;
                coff.symbols_offset = little(head, 48, 4)?;
                coff.symbol_count = little(head, 52, 4)?;
                coff.symbol_size = 20;
            }
            return Some(coff);
        }
        if head.starts_with(b"MZ") {
            let signature = little(head, 60, 4)?;
            window
                .read(signature, 4)
                .filter(|bytes| **bytes == *b"PE\0\0")?;
            coff.header_offset = signature + 4;
        } else if !is_plain_object(head) {
            return None;
        }
        let header = window.read(coff.header_offset, 20)?;
        coff.machine = little(&header, 0, 2)? as u16;
        coff.symbols_offset = little(&header, 8, 4)?;
        coff.symbol_count = little(&header, 12, 4)?;
        coff.table = window.table(
            coff.header_offset + 20 + little(&header, 16, 2)?,
            little(&header, 2, 2)? * SECTION_HEADER_SIZE as u64,
        )?;
        Some(coff)
    }

    pub fn sections(&self) -> impl Iterator<Item = Section> {
        let section = |header: &[u8]| {
            Some(Section {
                header: header.try_into().ok()?,
            })
        };
        self.table.records(SECTION_HEADER_SIZE, section)
    }

    pub(super) fn data(&self, section: Section) -> Option<Table<'a>> {
        self.window.table(section.offset(), section.size())
    }

    pub fn symbols(&self) -> Option<Cow<'a, [u8]>> {
        let size = self.strings_offset()? - self.symbols_offset;
        self.window.read(self.symbols_offset, size)
    }

    pub fn strings(&self) -> Option<Cow<'a, [u8]>> {
        let offset = self.strings_offset()?;
        let size = little(&self.window.read(offset, 4)?, 0, 4)?;
        self.window.read_up_to(offset, size)
    }

    /// As much of the string table as the names of sections need, which is often none.
    pub(super) fn section_names(&self) -> Table<'a> {
        let names = || {
            let last = self.sections().filter_map(Section::long_name).max()?;
            let offset = self.strings_offset()?;
            let rest = self.window.size.checked_sub(offset)?;
            self.window
                .table(offset, rest.min(last + LONGEST_NAME as u64))
        };
        names().unwrap_or_default()
    }

    fn strings_offset(&self) -> Option<u64> {
        let size = self.symbol_count * self.symbol_size as u64;
        (self.symbols_offset != 0).then_some(self.symbols_offset + size)
    }
}
