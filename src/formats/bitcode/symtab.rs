//! The symbol table that LLVM writes after a file's modules, for linkers.

use std::borrow::Cow;
use std::ops::Range;

use super::triple;
use crate::formats::fields::{little, slice};
use crate::formats::source::Window;
use crate::formats::table::Table;
use crate::formats::{LONGEST_NAME, Requests, directives};

/// The versions whose layout is known. Version 2 added dependent libraries.
const VERSIONS: Range<u64> = 2..5;

// Where the header has each pair of an offset and a size or a count.
const MODULES: usize = 12;
const SYMBOLS: usize = 28;
const TRIPLE: usize = 44;
const DIRECTIVES: usize = 60;
const DEPENDENT_LIBRARIES: usize = 68;
const HEADER_SIZE: u64 = 76;

const SYMBOL_SIZE: usize = 24;
const UNDEFINED: u64 = 1 << 3;
const EXECUTABLE: u64 = 1 << 13;

pub struct Symtab<'a> {
    window: &'a Window<'a>,
    table: Range<u64>,
    strings: Range<u64>,
    header: Cow<'a, [u8]>,
}

fn pair(bytes: &[u8], at: usize) -> Option<(u64, u64)> {
    Some((little(bytes, at, 4)?, little(bytes, at + 4, 4)?))
}

impl<'a> Symtab<'a> {
    /// None for an unknown version, or a table that does not describe all the file's modules.
    pub fn parse(
        window: &'a Window<'a>,
        table: Range<u64>,
        strings: Range<u64>,
        modules: usize,
    ) -> Option<Self> {
        let header = window.read(table.start, HEADER_SIZE.min(table.end - table.start))?;
        let usable = VERSIONS.contains(&little(&header, 0, 4)?)
            && pair(&header, MODULES)?.1 == modules as u64;
        usable.then_some(Self {
            window,
            table,
            strings,
            header,
        })
    }

    pub fn requests(&self) -> Option<Requests> {
        let libraries = self.array(DEPENDENT_LIBRARIES, 8)?;
        let libraries = libraries.chunks_exact(8).map(|entry| {
            let (offset, size) = pair(entry, 0)?;
            let name = self.read(&self.strings, (offset, size.min(LONGEST_NAME as u64)))?;
            Some(name.into_owned().into())
        });
        let mut kept = Default::default();
        for (_, piece) in directives::pieces(&self.directives()?.1) {
            directives::gather(&mut kept, &piece);
        }
        Some(Requests {
            machine: triple::machine(&self.read(&self.strings, pair(&self.header, TRIPLE)?)?),
            directives: kept,
            dependent_libraries: libraries.collect::<Option<_>>()?,
            ..Requests::default()
        })
    }

    /// The directives' offset in the window, and their text.
    pub(in crate::formats) fn directives(&self) -> Option<(u64, Table<'a>)> {
        let (offset, size) = pair(&self.header, DIRECTIVES)?;
        let start = self.strings.start + offset;
        let text = match size {
            0 => Table::default(),
            _ if start + size > self.strings.end => return None,
            _ => self.window.table(start, size)?,
        };
        Some((start, text))
    }

    pub fn symbols(&self, strings: &[u8], each: &mut dyn FnMut(&[u8])) -> Option<()> {
        for symbol in self.array(SYMBOLS, SYMBOL_SIZE)?.chunks_exact(SYMBOL_SIZE) {
            let (offset, size) = pair(symbol, 0)?;
            each(slice(strings, offset, size)?);
        }
        Some(())
    }

    pub fn functions(&self, strings: &[u8], each: &mut dyn FnMut(&[u8])) -> Option<()> {
        for symbol in self.array(SYMBOLS, SYMBOL_SIZE)?.chunks_exact(SYMBOL_SIZE) {
            if little(symbol, 20, 4)? & (EXECUTABLE | UNDEFINED) == EXECUTABLE {
                // The name in the IR; a function written in assembly has only the linker's name.
                let in_ir = pair(symbol, 8).filter(|(_, size)| *size != 0);
                let (offset, size) = in_ir.or(pair(symbol, 0))?;
                each(slice(strings, offset, size).unwrap_or_default());
            }
        }
        Some(())
    }

    fn array(&self, field: usize, element_size: usize) -> Option<Cow<'a, [u8]>> {
        let (offset, count) = pair(&self.header, field)?;
        self.read(&self.table, (offset, count * element_size as u64))
    }

    fn read(&self, blob: &Range<u64>, (offset, size): (u64, u64)) -> Option<Cow<'a, [u8]>> {
        if size == 0 {
            return Some(Cow::default());
        }
        let start = blob.start + offset;
        (start + size <= blob.end).then(|| self.window.read(start, size))?
    }
}
