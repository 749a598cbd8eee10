//! The functions that an object or a program defines.

use std::ops::Range;

use super::Source;
use super::bitcode::Bitcode;
use super::coff::{self, Coff};
use super::elf::{self, Elf};
use super::fields::{little, string_at, until_nul};
use super::source::Window;

/// Calls `each` with the name of every function in an ELF, COFF or bitcode file, local ones too.
/// Names are the compiler's: they lack the underscore that 32-bit Windows puts in front.
pub fn defined_functions(source: &Source, object: Range<u64>, mut each: impl FnMut(&[u8])) {
    let Some(window) = Window::new(source, object) else {
        return;
    };
    let mut named = |name: &[u8]| {
        if !name.is_empty() {
            each(name);
        }
    };
    if let Some(elf) = Elf::parse(&window) {
        of_elf(&elf, &mut named);
    } else if let Some(bitcode) = Bitcode::parse(&window) {
        bitcode.functions(&mut named);
    } else if let Some(coff) = Coff::parse(&window) {
        of_coff(&coff, &mut named);
    }
}

/// Calls `each` with the linker's name for every symbol that a bitcode file defines or uses.
pub fn bitcode_symbols(source: &Source, mut each: impl FnMut(&[u8])) {
    if let Some(bitcode) = Window::whole(source).as_ref().and_then(Bitcode::parse) {
        bitcode.symbols(&mut each);
    }
}

fn of_elf(elf: &Elf, each: &mut dyn FnMut(&[u8])) -> Option<()> {
    const STT_FUNC: u64 = 2;
    const STT_GNU_IFUNC: u64 = 10;
    let table = elf.first_of_type(elf::SHT_SYMTAB);
    let table = table.or_else(|| elf.first_of_type(elf::SHT_DYNSYM))?;
    let strings = elf.strings_of(table)?;
    for symbol in elf.data(table)?.chunks_exact(elf.class.symbol_size()) {
        let get = |field| elf.class.get(symbol, field);
        if matches!(get(elf::ST_INFO) & 0xf, STT_FUNC | STT_GNU_IFUNC) && get(elf::ST_SHNDX) != 0 {
            each(string_at(&strings, get(elf::ST_NAME)).unwrap_or_default());
        }
    }
    Some(())
}

fn of_coff(coff: &Coff, each: &mut dyn FnMut(&[u8])) -> Option<()> {
    const FUNCTION: u8 = 0x20;
    const EXTERNAL: u8 = 2;
    let (table, strings) = (coff.symbols()?, coff.strings().unwrap_or_default());
    let is_code: Vec<bool> = coff.sections().map(coff::Section::is_code).collect();
    let mut symbols = table.chunks_exact(coff.symbol_size);
    while let Some(symbol) = symbols.next() {
        let (start, &[kind, _, class, auxiliary]) = symbol.split_last_chunk()?;
        symbols.by_ref().take(auxiliary.into()).for_each(drop);
        let section = little(start, 12, start.len() - 12)? as usize;
        let in_code = is_code.get(section.wrapping_sub(1)) == Some(&true);
        if in_code && (kind & 0xf0 == FUNCTION || class == EXTERNAL) {
            let name = match little(symbol, 0, 4)? {
                0 => string_at(&strings, little(symbol, 4, 4)?).unwrap_or_default(),
                _ => until_nul(&symbol[..8]),
            };
            each(match name {
                [b'_', rest @ ..] if coff.machine == coff::I386 => rest,
                _ => name,
            });
        }
    }
    Some(())
}
