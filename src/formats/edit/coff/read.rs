//! From the bytes of a COFF object to an [`Object`].

use super::*;
use crate::formats::coff::long_name;
use crate::formats::edit::bytes::{Allowance, Reader, index};
use crate::formats::edit::object::{Format, Object, Purpose, Relocation, Section};
use crate::formats::fields::{little, slice, string_at, until_nul};

/// Sections that hold nothing but the indexes of symbols.
const LISTS: [&str; 6] = [
    ".llvm_addrsig",
    ".sxdata",
    ".gfids$y",
    ".giats$y",
    ".gljmp$y",
    ".gehcont$y",
];

struct File<'a> {
    bytes: &'a [u8],
    header: Header,
    strings: &'a [u8],
    /// For each record of the symbol table, the index of the symbol that it is.
    slots: Vec<Option<usize>>,
    allowance: Allowance,
}

pub fn read(bytes: &[u8]) -> Option<Object> {
    let mut reader = Reader::new(bytes, false);
    let big = bytes.starts_with(b"\0\0\xff\xff");
    let [machine, count, table, records, flags] = if big {
        let [_, _, machine, _] = reader.numbers([4, 2, 2, 4])?;
        reader.bytes(32).filter(|id| id.starts_with(BIG_OBJECT))?;
        let [count, table, records] = reader.numbers([4; 3])?;
        [machine, count, table, records, 0]
    } else {
        let [machine, count, _, table, records, optional, flags] =
            reader.numbers([2, 2, 4, 4, 4, 2, 2])?;
        reader.bytes(optional as usize)?;
        [machine, count, table, records, flags]
    };
    let header = Header {
        machine,
        flags,
        big,
    };
    let records = slice(bytes, table, records * header.symbol_size() as u64)?;
    let strings = &bytes[table as usize + records.len()..];
    let mut file = File {
        bytes,
        header,
        strings,
        slots: Vec::new(),
        allowance: Allowance::of(bytes),
    };
    let mut symbols = file.symbols(records, count as usize)?;
    let sections = (0..count).map(|_| file.section(&mut reader));
    let mut sections: Vec<_> = sections.collect::<Option<_>>()?;
    for symbol in &mut symbols {
        if symbol.class[0] == WEAK_EXTERNAL {
            symbol.fallback = Some(file.symbol_at(little(&symbol.extra, 0, 4)?)?);
        } else if let Some(at) = described_section(symbol)
            && symbol.extra[14] == ASSOCIATIVE
        {
            let high = if big {
                little(&symbol.extra, 16, 2)?
            } else {
                0
            };
            let leader = (high << 16 | little(&symbol.extra, 12, 2)?).checked_sub(1)?;
            sections[at].follows = Some(index(leader, sections.len())?);
        }
    }
    Some(Object {
        format: Format::Coff(file.header),
        sections,
        symbols,
    })
}

impl File<'_> {
    fn symbol_at(&self, slot: u64) -> Option<usize> {
        self.slots[index(slot, self.slots.len())?]
    }

    fn symbols(&mut self, records: &[u8], sections: usize) -> Option<Vec<Symbol>> {
        let (mut reader, mut symbols) = (Reader::new(records, false), Vec::new());
        let absolute = if self.header.big { 0xffff_ffff } else { 0xffff };
        while let Some(name) = reader.bytes(8) {
            let [value, section, kind, class, more] =
                reader.numbers(self.header.symbol_fields())?;
            let more = reader.bytes(more as usize * self.header.symbol_size())?;
            let records = more.chunks(self.header.symbol_size());
            self.slots.push(Some(symbols.len()));
            self.slots.extend(records.clone().map(|_| None));
            let place = match section {
                0 => Place::Undefined,
                _ if section == absolute => Place::Absolute,
                _ if section == absolute - 1 => Place::Special(section),
                _ => Place::Section(index(section - 1, sections)?),
            };
            // A file symbol is called `.file`, and has the name that matters after it.
            let name = match name {
                _ if class == FILE => until_nul(more),
                [0, 0, 0, 0, 0, 0, 0, 0] => b"",
                [0, 0, 0, 0, ..] => string_at(self.strings, little(name, 4, 4)?)?,
                _ => until_nul(name),
            };
            let mut symbol = Symbol {
                name: self.allowance.copy(name)?,
                global: matches!(class, EXTERNAL | WEAK_EXTERNAL),
                place,
                value,
                class: [class, kind],
                extra: records
                    .take(1)
                    .flat_map(|record| &record[..RECORD])
                    .copied()
                    .collect(),
                ..Symbol::default()
            };
            // Other records describe functions and lines for debuggers.
            if class != WEAK_EXTERNAL && described_section(&symbol).is_none() {
                symbol.extra.clear();
            }
            symbols.push(symbol);
        }
        Some(symbols)
    }

    fn section(&mut self, headers: &mut Reader) -> Option<Section> {
        let name = match until_nul(headers.bytes(8)?) {
            name @ [b'/', ..] => string_at(self.strings, long_name(name)?)?,
            name => name,
        };
        let [_, _, size, data, table, _, count, _, flags] = headers.numbers(SECTION_FIELDS)?;
        let mut section = Section {
            name: self.allowance.copy(name)?,
            flags: flags & !MANY_RELOCATIONS,
            relocations: self.relocations(table, count, flags)?,
            ..Section::default()
        };
        if data == 0 || flags & UNINITIALIZED != 0 {
            section.reserved = size;
            return Some(section);
        }
        let data = self.allowance.spend(slice(self.bytes, data, size)?)?;
        if LISTS.iter().any(|list| section.name == *list) {
            let reader = Reader::new(data, false);
            let slots = match section.name == LISTS[0] {
                true => reader.indexes(self.slots.len(), Reader::unsigned_leb)?,
                false => reader.indexes(self.slots.len(), |reader| reader.number(4))?,
            };
            section.purpose = Purpose::List;
            section.listed = slots
                .into_iter()
                .filter_map(|slot| self.slots[slot])
                .collect();
        } else if name != b".llvm.call-graph-profile" {
            // That one has indexes of symbols too, and only orders the output.
            section.data = data.into();
            if name == b".drectve" {
                section.purpose = Purpose::Directives;
            } else if name.starts_with(b".debug") {
                section.purpose = Purpose::Debug;
            }
        }
        Some(section)
    }

    fn relocations(
        &mut self,
        mut table: u64,
        mut count: u64,
        flags: u64,
    ) -> Option<Vec<Relocation>> {
        if flags & MANY_RELOCATIONS != 0 && count == 0xffff {
            count = little(self.bytes, table as usize, 4)?.checked_sub(1)?;
            table += 10;
        }
        let mut reader = Reader::new(
            self.allowance
                .spend(slice(self.bytes, table, count * 10)?)?,
            false,
        );
        let next = |_| {
            let [offset, slot, kind] = reader.numbers([4, 4, 2])?;
            Some(Relocation {
                offset,
                symbol: Some(self.symbol_at(slot)?),
                kind,
                addend: 0,
            })
        };
        (0..count).map(next).collect()
    }
}
