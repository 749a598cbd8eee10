//! A relocatable ELF or COFF object, and the edits that mean the same for both.
//!
//! Removing a section or a symbol only marks it, so every index stays valid until `write`.

use bstr::BString;

use super::{coff, elf};
use crate::formats::FileKind;

#[derive(Clone, Debug)]
pub struct Object {
    pub(super) format: Format,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
}

#[derive(Clone, Debug)]
pub(super) enum Format {
    Elf(elf::Header),
    Coff(coff::Header),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Code, data, or anything else whose bytes we do not read.
    #[default]
    Content,
    Debug,
    /// COFF's options for the linker.
    Directives,
    /// ELF's NUL-ended names of dependent libraries.
    Libraries,
    /// Indexes of symbols, or of the sections in a group, which are in `listed`.
    List,
}

/// Tables of symbols, strings and relocations are not among the sections.
#[derive(Clone, Debug, Default)]
pub struct Section {
    pub name: BString,
    pub purpose: Purpose,
    pub data: Vec<u8>,
    pub gone: bool,
    /// The size of a section that has no bytes in the file.
    pub(super) reserved: u64,
    pub(super) relocations: Vec<Relocation>,
    /// The section without which this one means nothing.
    pub(super) follows: Option<usize>,
    pub(super) listed: Vec<usize>,
    pub(super) flags: u64,
    pub(super) elf: elf::Details,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Relocation {
    pub offset: u64,
    pub symbol: Option<usize>,
    pub kind: u64,
    pub addend: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub name: BString,
    pub global: bool,
    pub gone: bool,
    pub(super) place: Place,
    pub(super) value: u64,
    pub(super) size: u64,
    /// ELF's `st_info` and `st_other`; COFF's storage class and type.
    pub(super) class: [u64; 2],
    /// COFF's auxiliary records, of 18 bytes each.
    pub(super) extra: Vec<u8>,
    /// What a COFF weak external falls back to.
    pub(super) fallback: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Place {
    #[default]
    Undefined,
    Section(usize),
    Absolute,
    /// Another number with a meaning of its own, such as ELF's for common symbols.
    Special(u64),
}

impl Object {
    /// None for any other kind of file, and for an object that is damaged.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        match FileKind::of(bytes) {
            FileKind::ElfObject => elf::read(bytes),
            FileKind::CoffObject => coff::read(bytes),
            _ => None,
        }
    }

    pub fn write(&self) -> Vec<u8> {
        match &self.format {
            Format::Elf(header) => elf::write(header, self),
            Format::Coff(header) => coff::write(header, self),
        }
    }

    /// The names by which other files can use what this one has.
    pub fn definitions(&self) -> impl Iterator<Item = &[u8]> {
        // COFF's common symbols and weak externals look undefined.
        let defines = |symbol: &Symbol| {
            symbol.place != Place::Undefined || symbol.value != 0 || symbol.fallback.is_some()
        };
        let symbols = self
            .symbols
            .iter()
            .filter(move |symbol| symbol.global && !symbol.gone && defines(symbol));
        symbols.map(|symbol| &symbol.name[..])
    }

    /// An object for the same machine that defines `names` and has nothing else.
    pub fn stand_in(&self, names: &[&[u8]]) -> Self {
        let class = match self.format {
            Format::Elf(_) => elf::GLOBAL,
            Format::Coff(_) => coff::EXTERNAL,
        };
        let symbol = |name: &&[u8]| Symbol {
            name: (*name).into(),
            global: true,
            place: Place::Absolute,
            class: [class, 0],
            ..Symbol::default()
        };
        Self {
            format: self.format.clone(),
            sections: Vec::new(),
            symbols: names.iter().map(symbol).collect(),
        }
    }

    /// Removes sections, with those that follow them and their symbols. A global symbol that the
    /// rest still uses becomes undefined.
    pub fn remove_sections(&mut self, indexes: impl IntoIterator<Item = usize>) {
        let mut followers = vec![Vec::new(); self.sections.len()];
        for (index, section) in self.sections.iter().enumerate() {
            section
                .follows
                .into_iter()
                .for_each(|leader| followers[leader].push(index));
        }
        let mut pending: Vec<_> = indexes.into_iter().collect();
        while let Some(index) = pending.pop() {
            self.sections[index].gone = true;
            pending.append(&mut followers[index]);
        }
        let mut used = vec![false; self.symbols.len()];
        for section in self.sections.iter().filter(|section| !section.gone) {
            let relocated = section
                .relocations
                .iter()
                .filter_map(|relocation| relocation.symbol);
            relocated
                .chain(section.elf.signature)
                .for_each(|symbol| used[symbol] = true);
        }
        for (symbol, used) in self.symbols.iter_mut().zip(used) {
            if matches!(symbol.place, Place::Section(at) if self.sections[at].gone) {
                symbol.gone |= !(used && symbol.global);
                (symbol.place, symbol.value, symbol.size) = (Place::Undefined, 0, 0);
                symbol.extra.clear();
            }
        }
    }

    /// Takes out a section's bytes and relocations, and keeps its symbols.
    pub fn empty_sections(&mut self, indexes: impl IntoIterator<Item = usize>) {
        let mut emptied = vec![false; self.sections.len()];
        for index in indexes {
            emptied[index] = true;
            self.sections[index].data.clear();
            self.sections[index].relocations.clear();
        }
        for symbol in &mut self.symbols {
            if matches!(symbol.place, Place::Section(at) if emptied[at]) {
                (symbol.value, symbol.size) = (0, 0);
            }
        }
    }

    /// Whether there was any.
    pub fn remove_debug_information(&mut self) -> bool {
        let is_debug = |&at: &usize| self.sections[at].purpose == Purpose::Debug;
        let debug: Vec<_> = (0..self.sections.len()).filter(is_debug).collect();
        self.remove_sections(debug.iter().copied());
        !debug.is_empty()
    }

    /// The program's numbers that are in no section: addends, and the values of absolute symbols.
    pub fn constants(&mut self) -> impl Iterator<Item = &mut u64> {
        // This one holds the compiler's flags for the linker.
        let is_constant =
            |symbol: &&mut Symbol| symbol.place == Place::Absolute && symbol.name != "@feat.00";
        let values = self
            .symbols
            .iter_mut()
            .filter(is_constant)
            .map(|symbol| &mut symbol.value);
        let relocations = self
            .sections
            .iter_mut()
            .flat_map(|section| &mut section.relocations);
        values.chain(relocations.map(|relocation| &mut relocation.addend))
    }

    /// Each symbol's index in the written table, where each takes `slots` and `order` is followed.
    pub(super) fn number_symbols(
        &self,
        order: &[usize],
        first: u64,
        slots: fn(&Symbol) -> u64,
    ) -> Vec<Option<u64>> {
        let (mut numbers, mut next) = (vec![None; self.symbols.len()], first);
        for &index in order {
            numbers[index] = Some(next);
            next += slots(&self.symbols[index]);
        }
        numbers
    }
}

impl Section {
    /// The relocations whose symbols remain, each with its symbol's new index.
    pub(super) fn live_relocations(&self, numbers: &[Option<u64>]) -> Vec<(Relocation, u64)> {
        let live = |relocation: &Relocation| {
            Some((
                *relocation,
                relocation.symbol.map_or(Some(0), |at| numbers[at])?,
            ))
        };
        self.relocations.iter().filter_map(live).collect()
    }
}
