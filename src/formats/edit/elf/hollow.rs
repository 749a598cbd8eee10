//! A shared library without its code and data, of which a linker needs only the addresses.

use super::*;
use crate::formats::edit::bytes::{Allowance, Out};
use crate::formats::elf::{SHF_ALLOC, SHT_PROGBITS};
use crate::formats::fields::slice;

/// The result can be linked against, but not loaded. None if it cannot be read or is no smaller.
pub fn hollow(bytes: &[u8]) -> Option<Vec<u8>> {
    let (header, mut fields) = Header::read(bytes)?;
    let [_, _, _, _, segments, table, ..] = fields;
    let [.., own_size, segment_size, segment_count, _, count, _] = fields;
    let [mut file, mut headers, mut start] = [(); 3].map(|()| Out::new(header.big_endian()));
    file.bytes.extend(slice(
        bytes,
        0,
        own_size.max(segments.checked_add(segment_size * segment_count)?),
    )?);
    let mut table = header.reader(bytes, table).filter(|_| count > 0)?;
    let mut allowance = Allowance::of(bytes);
    for _ in 0..count {
        let mut section = table.numbers(header.section_fields())?;
        let [_, kind, flags, _, offset, size, ..] = &mut section;
        if *flags & SHF_ALLOC != 0 && matches!(*kind, SHT_PROGBITS | SHT_REL | SHT_RELA) {
            *kind = SHT_NOBITS;
        }
        if *kind != 0 {
            file.align(8);
            let from = std::mem::replace(offset, file.end());
            if *kind != SHT_NOBITS {
                file.bytes
                    .extend(allowance.spend(slice(bytes, from, *size)?)?);
            }
        }
        headers.numbers(header.section_fields(), section);
    }
    file.align(8);
    fields[5] = file.end();
    start.numbers(header.file_fields(), fields);
    file.bytes
        .get_mut(16..16 + start.bytes.len())?
        .copy_from_slice(&start.bytes);
    file.bytes.append(&mut headers.bytes);
    Some(file.bytes).filter(|new| new.len() < bytes.len())
}
