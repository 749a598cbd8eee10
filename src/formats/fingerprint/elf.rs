//! The parts of an ELF file.
//!
//! The version stamp's length moves all that follows it, so where a section is in the file is not
//! hashed. Where it is in memory is.

use std::ops::Range;

use bstr::ByteSlice;

use super::{Layout, Part};
use crate::formats::elf::{
    Class, E_SHOFF, Elf, Field, SH_FLAGS, SH_NAME, SH_OFFSET, SH_SIZE, SH_TYPE, SHF_ALLOC,
    SHT_NOBITS, SHT_SYMTAB, ST_SHNDX, Section,
};
use crate::formats::source::Window;

const E_ENTRY: Field = [(24, 4), (24, 8)];
const E_PHOFF: Field = [(28, 4), (32, 8)];
const E_PHNUM: Field = [(44, 2), (56, 2)];
const P_TYPE: Field = [(0, 4), (0, 4)];
const P_OFFSET: Field = [(4, 4), (8, 8)];
const P_FILESZ: Field = [(16, 4), (32, 8)];
const P_ALIGN: Field = [(28, 4), (48, 8)];
const ST_VALUE: Field = [(4, 4), (8, 8)];
const SH_ADDRALIGN: Field = [(32, 4), (48, 8)];

const PT_NOTE: u64 = 4;
const SHT_NOTE: u64 = 7;
const NT_GNU_BUILD_ID: u64 = 3;

/// How the lines start that linkers add to `.comment`.
const STAMPS: [&[u8]; 4] = [b"Linker: ", b"mold ", b"GNU ld ", b"GNU gold "];
/// How much of a file's comments, and of its notes, is searched for what to mask.
const MOST_SEARCHED: u64 = 64 << 20;

pub fn layout<'a>(window: &'a Window) -> Option<Layout<'a>> {
    let elf = Elf::parse(window)?;
    let class = elf.class;
    let header = window.read(0, class.pick([52, 64]))?;
    let segment_size = class.pick([32, 56]);
    let segments = window.read(elf.get(E_PHOFF), elf.get(E_PHNUM) * segment_size as u64)?;
    let segments = segments.chunks_exact(segment_size);

    let (mut has_sections, mut notes, mut stamped) = (false, Vec::new(), Vec::new());
    let mut first_stamp = u64::MAX;
    for (index, (section, part, is_stamped)) in (1..).zip(sections(&elf, window)) {
        has_sections = true;
        if is_stamped {
            first_stamp = first_stamp.min(section.get(SH_OFFSET));
            stamped.push(index);
        } else if section.get(SH_TYPE) == SHT_NOTE {
            notes.push((part.bytes, section.get(SH_ADDRALIGN)));
        }
    }

    let (mut table, mut loaded) = (Vec::new(), header.len() as u64);
    for segment in segments {
        let bytes = extent(class.get(segment, P_OFFSET), class.get(segment, P_FILESZ));
        let moves: &[Field] = if bytes.start >= first_stamp {
            &[P_OFFSET]
        } else {
            &[]
        };
        table.extend(without(class, segment, moves));
        if !bytes.is_empty() {
            loaded = loaded.max(bytes.end);
        }
        if !has_sections && class.get(segment, P_TYPE) == PT_NOTE {
            notes.push((bytes, class.get(segment, P_ALIGN)));
        }
    }
    // What is not loaded may be a version stamp, which nothing marks here.
    let end = if table.is_empty() {
        window.size
    } else {
        loaded
    };

    let (at, size) = class.pick(E_ENTRY);
    let mut parts = vec![
        Part::of_summary("[ELF header]", without(class, &header, &[E_ENTRY, E_SHOFF])),
        Part::of_summary("[entry point]", header[at..at + size].to_vec()),
    ];
    parts.extend((!table.is_empty()).then(|| Part::of_summary("[program headers]", table)));
    parts.extend((!has_sections).then(|| Part::of_file("[contents]", header.len() as u64..end)));

    let mut masks = symbol_values(&elf, window, &stamped).unwrap_or_default();
    let mut room = MOST_SEARCHED.min(window.size);
    for (bytes, alignment) in notes {
        let size = bytes.end - bytes.start;
        if let Some(left) = room.checked_sub(size) {
            room = left;
            masks.extend(build_ids(
                class,
                &window.read(bytes.start, size)?,
                bytes.start,
                alignment,
            ));
        }
    }
    let parts = Box::new(move |each: &mut dyn FnMut(Part)| {
        let sections = sections(&elf, window).map(|(_, part, _)| part);
        parts.iter().cloned().chain(sections).for_each(each);
    });
    Some(Layout { parts, masks })
}

fn extent(offset: u64, size: u64) -> Range<u64> {
    offset..offset.saturating_add(size)
}

/// Each section but the null one, its part, and whether it takes the version stamp.
fn sections(elf: &Elf, window: &Window) -> impl Iterator<Item = (Section, Part, bool)> {
    let (names, mut room) = (elf.names(), MOST_SEARCHED.min(window.size));
    elf.sections().skip(1).map(move |section| {
        let size = section.get(SH_SIZE);
        let mut part = Part {
            name: (*names.name(section.get(SH_NAME)).unwrap_or_default()).into(),
            size,
            summary: without(elf.class, section.header(), &[SH_NAME, SH_OFFSET, SH_SIZE]),
            bytes: extent(section.get(SH_OFFSET), size),
        };
        if section.get(SH_TYPE) == SHT_NOBITS {
            part.bytes = 0..0;
        } else if let Some(rest) = unstamped(elf, section, &part.name, &mut room) {
            (part.size, part.bytes) = (rest.len() as u64, 0..0);
            part.summary.extend(rest);
            return (section, part, true);
        }
        (section, part, false)
    })
}

/// A copy of a header with some fields zeroed.
fn without(class: Class, header: &[u8], fields: &[Field]) -> Vec<u8> {
    let mut header = header.to_vec();
    for (at, size) in fields.iter().map(|field| class.pick(*field)) {
        header[at..at + size].fill(0);
    }
    header
}

/// What else a section holds, if it is one that takes the linker's version stamp.
fn unstamped(elf: &Elf, section: Section, name: &[u8], room: &mut u64) -> Option<Vec<u8>> {
    if name == b".note.gnu.gold-version" {
        return Some(Vec::new());
    }
    if name != b".comment" || section.get(SH_FLAGS) & SHF_ALLOC != 0 {
        return None;
    }
    *room = room.checked_sub(section.get(SH_SIZE))?;
    let data = elf.data(section)?;
    let is_kept = |line: &&[u8]| !line.is_empty() && !STAMPS.iter().any(|s| line.starts_with(s));
    // Linkers order merged strings by hash, so the stamp may move the others.
    let mut lines: Vec<&[u8]> = data.split_str("\0").filter(is_kept).collect();
    lines.sort_unstable();
    Some(bstr::join("\0", lines))
}

/// Where the values are of the symbols in some sections, given in order. On AArch64 each object
/// has a `$d` in its comment, which the stamp moves.
fn symbol_values(elf: &Elf, window: &Window, sections: &[u64]) -> Option<Vec<Range<u64>>> {
    let table = elf
        .first_of_type(SHT_SYMTAB)
        .filter(|_| !sections.is_empty())?;
    let (size, (at, width)) = (elf.class.symbol_size(), elf.class.pick(ST_VALUE));
    let start = table.get(SH_OFFSET);
    let end = start.checked_add(table.get(SH_SIZE))?;
    let (mut values, step) = (Vec::new(), 8192 * size);
    for offset in (start..end).step_by(step) {
        let symbols = window.read(offset, (end - offset).min(step as u64))?;
        for (nth, symbol) in symbols.chunks_exact(size).enumerate() {
            if sections
                .binary_search(&elf.class.get(symbol, ST_SHNDX))
                .is_ok()
            {
                let value = offset + (nth * size + at) as u64;
                values.push(value..value + width as u64);
            }
        }
    }
    Some(values)
}

/// Where the ids are among notes that start at `offset`. A script may put them in any section.
fn build_ids(class: Class, notes: &[u8], offset: u64, alignment: u64) -> Vec<Range<u64>> {
    let alignment = if alignment == 8 { 8 } else { 4 };
    let (mut ids, mut at) = (Vec::new(), 0);
    while at + 12 <= notes.len() as u64 {
        let note = &notes[at as usize..];
        let [name_size, size, kind] = [0, 4, 8].map(|field| class.get(note, [(field, 4); 2]));
        let is_id = kind == NT_GNU_BUILD_ID && note[12..].starts_with(b"GNU\0");
        let start = at + 12 + name_size.next_multiple_of(4);
        at = (start + size).next_multiple_of(4);
        if is_id {
            ids.push(offset + start..offset + at.min(notes.len() as u64));
        }
        // Notes of both alignments may share a section, with zeros between them.
        if alignment == 8 && at % 8 == 4 && notes.get(at as usize..at as usize + 4) == Some(&[0; 4])
        {
            at += 4;
        }
    }
    ids
}
