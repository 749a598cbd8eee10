//! From the bytes of an ELF object to an [`Object`].

use bstr::ByteSlice;

use super::*;
use crate::formats::edit::bytes::{Allowance, Reader, index};
use crate::formats::edit::object::{Format, Object, Place, Purpose, Relocation, Section, Symbol};
use crate::formats::fields::{slice, string_at};

const DEBUG: [&str; 6] = [
    ".debug",
    ".zdebug",
    ".gnu.debuglto_",
    ".gnu_debug",
    ".gdb_index",
    ".stab",
];

/// A section as the file has it.
struct Raw<'a> {
    name: u64,
    kind: u64,
    flags: u64,
    size: u64,
    link: u64,
    info: u64,
    align: u64,
    entry_size: u64,
    data: &'a [u8],
}

struct File<'a> {
    header: Header,
    raw: Vec<Raw<'a>>,
    /// For each section of the file, its index in the object.
    kept: Vec<Option<usize>>,
    allowance: Allowance,
}

pub fn read(bytes: &[u8]) -> Option<Object> {
    let (header, [_, _, _, _, _, table, .., count, names]) = Header::read(bytes)?;
    let table = || header.reader(bytes, table);
    // Numbers too large for the file header are in the first section's.
    let [.., many, far_names, _, _, _] = table()?.numbers(header.section_fields())?;
    let names = if names == SHN_XINDEX {
        far_names
    } else {
        names
    };
    let (mut table, mut raw, mut allowance) = (table()?, Vec::new(), Allowance::of(bytes));
    for _ in 0..if count == 0 { many } else { count } {
        let [
            name,
            kind,
            flags,
            _,
            offset,
            size,
            link,
            info,
            align,
            entry_size,
        ] = table.numbers(header.section_fields())?;
        let data = match kind {
            0 | SHT_NOBITS => &[],
            _ => allowance.spend(slice(bytes, offset, size)?)?,
        };
        raw.push(Raw {
            name,
            kind,
            flags,
            size,
            link,
            info,
            align,
            entry_size,
            data,
        });
    }
    let is_table = |kind| {
        matches!(
            kind,
            0 | SHT_SYMTAB | SHT_STRTAB | SHT_SYMTAB_SHNDX | SHT_REL | SHT_RELA | SHT_CREL
        )
    };
    let mut next = 0..;
    let kept = raw
        .iter()
        .map(|raw| {
            if is_table(raw.kind) {
                None
            } else {
                next.next()
            }
        })
        .collect();
    File {
        header,
        raw,
        kept,
        allowance,
    }
    .object(names)
}

impl<'a> File<'a> {
    fn reader(&self, data: &'a [u8]) -> Reader<'a> {
        Reader::new(data, self.header.big_endian())
    }

    fn raw(&self, number: u64) -> Option<&Raw<'a>> {
        self.raw.get(usize::try_from(number).ok()?)
    }

    fn kept(&self, number: u64) -> Option<usize> {
        *self.kept.get(usize::try_from(number).ok()?)?
    }

    fn object(mut self, names: u64) -> Option<Object> {
        let (symbols, names) = (self.symbols()?, self.raw(names)?.data);
        let mut sections = Vec::new();
        for at in 0..self.raw.len() {
            if self.kept[at].is_some() {
                let name = self.allowance.spend(string_at(names, self.raw[at].name)?)?;
                sections.push(self.section(&self.raw[at], name, symbols.len())?);
            }
        }
        for raw in &self.raw {
            let (relocations, has_addends) = match raw.kind {
                SHT_REL | SHT_RELA => (self.relocations(raw)?, raw.kind == SHT_RELA),
                SHT_CREL => self.compact_relocations(raw)?,
                _ => continue,
            };
            let section = &mut sections[self.kept(raw.info)?];
            section.elf.has_addends = has_addends;
            for [offset, symbol, kind, addend] in relocations {
                // The table's first symbol stands for none, and we leave it out.
                let symbol = index(symbol, symbols.len() + 1)?.checked_sub(1);
                section.relocations.push(Relocation {
                    offset,
                    symbol,
                    kind,
                    addend,
                });
            }
        }
        Some(Object {
            format: Format::Elf(self.header),
            sections,
            symbols,
        })
    }

    fn section(&self, raw: &Raw<'a>, name: &[u8], symbols: usize) -> Option<Section> {
        let mut section = Section {
            name: name.into(),
            flags: raw.flags,
            follows: self.kept(raw.link),
            elf: Details {
                kind: raw.kind,
                align: raw.align,
                entry_size: raw.entry_size,
                info: raw.info,
                links_to_symbols: self.raw(raw.link)?.kind == SHT_SYMTAB,
                ..Details::default()
            },
            ..Section::default()
        };
        let mut reader = self.reader(raw.data);
        match raw.kind {
            SHT_GROUP => {
                section.purpose = Purpose::List;
                section.elf.signature = Some(index(raw.info, symbols + 1)?.checked_sub(1)?);
                section.elf.info = reader.number(4)?;
                let members = reader.indexes(self.raw.len(), |reader| reader.number(4))?;
                section.listed = members.into_iter().filter_map(|at| self.kept[at]).collect();
            }
            SHT_LLVM_ADDRSIG => {
                section.purpose = Purpose::List;
                // A tool that does not know this section leaves stale indexes, and clears the link.
                let listed = reader
                    .indexes(symbols + 1, Reader::unsigned_leb)
                    .unwrap_or_default();
                section.listed = listed
                    .into_iter()
                    .filter_map(|at| at.checked_sub(1))
                    .collect();
            }
            SHT_NOBITS => section.reserved = raw.size,
            kind => {
                section.data = raw.data.into();
                if kind == SHT_LLVM_DEPENDENT_LIBRARIES {
                    section.purpose = Purpose::Libraries;
                } else if DEBUG.iter().any(|start| name.starts_with_str(start)) {
                    section.purpose = Purpose::Debug;
                }
            }
        }
        Some(section)
    }

    fn symbols(&mut self) -> Option<Vec<Symbol>> {
        let of_kind = |kind| self.raw.iter().find(|raw| raw.kind == kind);
        let Some(table) = of_kind(SHT_SYMTAB) else {
            return Some(Vec::new());
        };
        let strings = self.raw(table.link)?.data;
        let mut far = self.reader(of_kind(SHT_SYMTAB_SHNDX).map_or(&[], |raw| raw.data));
        let (mut table, mut symbols) = (self.reader(table.data), Vec::new());
        while !table.rest.is_empty() {
            let [name, info, other, section, value, size] = match self.header.word() {
                8 => table.numbers([4, 1, 1, 2, 8, 8])?,
                _ => {
                    let [name, value, size, info, other, section] =
                        table.numbers([4, 4, 4, 1, 1, 2])?;
                    [name, info, other, section, value, size]
                }
            };
            let far = far.number(4);
            let in_section = |number| self.kept(number).map(Place::Section);
            let place = match section {
                0 => Some(Place::Undefined),
                SHN_ABS => Some(Place::Absolute),
                SHN_XINDEX => in_section(far?),
                SHN_LORESERVE.. => Some(Place::Special(section)),
                _ => in_section(section),
            };
            symbols.push(Symbol {
                name: self.allowance.copy(string_at(strings, name)?)?,
                global: info >> 4 != 0,
                // Some linkers' `-r` gives each table a symbol.
                gone: place.is_none(),
                place: place.unwrap_or_default(),
                value,
                size,
                class: [info, other],
                ..Symbol::default()
            });
        }
        Some(symbols.into_iter().skip(1).collect())
    }

    /// Each one's offset, symbol, type and addend.
    fn relocations(&self, raw: &Raw<'a>) -> Option<Vec<[u64; 4]>> {
        let (mut reader, word, mut all) = (self.reader(raw.data), self.header.word(), Vec::new());
        while !reader.rest.is_empty() {
            let [offset, info] = reader.numbers([word; 2])?;
            let addend = if raw.kind == SHT_RELA {
                reader.number(word)?
            } else {
                0
            };
            let [symbol, kind] = self
                .header
                .relocation_fields()
                .map(|(shift, mask)| info >> shift & mask);
            all.push([offset, symbol, kind, addend]);
        }
        Some(all)
    }

    /// CREL stores how each relocation differs from the last. Also says if there are addends.
    fn compact_relocations(&self, raw: &Raw<'a>) -> Option<(Vec<[u64; 4]>, bool)> {
        let mut reader = self.reader(raw.data);
        let header = reader.unsigned_leb()?;
        let flag_bits = if header & 4 == 0 { 2 } else { 3 };
        let (mut last, mut all) = ([0_u64; 4], Vec::new());
        for _ in 0..header >> 3 {
            let first = reader.number(1)?;
            let high = if first < 0x80 {
                0
            } else {
                reader.unsigned_leb()?
            };
            let step = (first & 0x7f) >> flag_bits | high << (7 - flag_bits);
            last[0] = last[0].wrapping_add(step << (header & 3));
            for flag in (0..flag_bits).filter(|flag| first >> flag & 1 != 0) {
                last[flag + 1] = last[flag + 1].wrapping_add(reader.signed_leb()?);
            }
            all.push(last);
        }
        Some((all, flag_bits == 3))
    }
}
