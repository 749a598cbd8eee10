//! ELF headers of either class and byte order.

use std::borrow::Cow;

use bstr::BString;

use super::fields::{big, little};
use super::source::Window;
use super::table::{LARGEST_HELD, Table};
use super::{Machine, Source};

pub const ET_REL: u64 = 1;
pub const ET_EXEC: u64 = 2;
pub const ET_DYN: u64 = 3;

pub const SHT_PROGBITS: u64 = 1;
pub const SHT_SYMTAB: u64 = 2;
pub const SHT_DYNAMIC: u64 = 6;
pub const SHT_NOBITS: u64 = 8;
pub const SHT_DYNSYM: u64 = 11;
pub const SHT_LLVM_DEPENDENT_LIBRARIES: u64 = 0x6fff_4c04;
pub const SHT_LLVM_LTO: u64 = 0x6fff_4c0c;

pub const SHF_ALLOC: u64 = 2;
pub const SHF_EXCLUDE: u64 = 0x8000_0000;
pub const SHN_XINDEX: u64 = 0xffff;

const DT_NEEDED: u64 = 1;
const DT_SONAME: u64 = 14;
const DT_RPATH: u64 = 15;
const DT_RUNPATH: u64 = 29;

/// A field's offset and size in ELF32, then in ELF64.
pub type Field = [(usize, usize); 2];

pub const E_TYPE: Field = [(16, 2), (16, 2)];
pub const E_MACHINE: Field = [(18, 2), (18, 2)];
pub const E_SHOFF: Field = [(32, 4), (40, 8)];
pub const E_SHNUM: Field = [(48, 2), (60, 2)];
pub const E_SHSTRNDX: Field = [(50, 2), (62, 2)];
pub const ST_NAME: Field = [(0, 4), (0, 4)];
pub const ST_INFO: Field = [(12, 1), (4, 1)];
pub const ST_SHNDX: Field = [(14, 2), (6, 2)];
const D_TAG: Field = [(0, 4), (0, 8)];
const D_VAL: Field = [(4, 4), (8, 8)];

/// How wide a file's fields are, and in which order their bytes stand.
#[derive(Clone, Copy)]
pub struct Class {
    pub wide: bool,
    pub big_endian: bool,
}

impl Class {
    fn of(head: &[u8]) -> Option<Self> {
        match head.strip_prefix(b"\x7fELF")? {
            [class @ (1 | 2), data @ (1 | 2), ..] => Some(Self {
                wide: *class == 2,
                big_endian: *data == 2,
            }),
            _ => None,
        }
    }

    pub fn pick<T>(self, [narrow, wide]: [T; 2]) -> T {
        if self.wide { wide } else { narrow }
    }

    /// Zero for a field that is cut off.
    pub fn get(self, record: &[u8], field: Field) -> u64 {
        let (offset, size) = self.pick(field);
        let number = match self.big_endian {
            true => big(record, offset, size),
            false => little(record, offset, size),
        };
        number.unwrap_or(0)
    }

    pub fn section_header_size(self) -> usize {
        self.pick([40, 64])
    }

    pub fn symbol_size(self) -> usize {
        self.pick([16, 24])
    }
}

pub fn file_type(head: &[u8]) -> Option<u64> {
    Some(Class::of(head)?.get(head, E_TYPE))
}

/// A section's header. Its fields are decoded when asked for, as most are never needed.
#[derive(Clone, Copy)]
pub struct Section {
    class: Class,
    header: [u8; 64],
}

pub const SH_NAME: Field = [(0, 4), (0, 4)];
pub const SH_TYPE: Field = [(4, 4), (4, 4)];
pub const SH_FLAGS: Field = [(8, 4), (8, 8)];
pub const SH_OFFSET: Field = [(16, 4), (24, 8)];
pub const SH_SIZE: Field = [(20, 4), (32, 8)];
pub const SH_LINK: Field = [(24, 4), (40, 4)];

impl Section {
    fn new(class: Class, bytes: &[u8]) -> Self {
        let mut header = [0; 64];
        header[..bytes.len()].copy_from_slice(bytes);
        Self { class, header }
    }

    pub fn header(&self) -> &[u8] {
        &self.header[..self.class.section_header_size()]
    }

    pub fn get(&self, field: Field) -> u64 {
        self.class.get(&self.header, field)
    }
}

pub struct Elf<'a> {
    pub class: Class,
    window: &'a Window<'a>,
    /// Empty if the file has no section headers, or they are damaged.
    table: Table<'a>,
}

impl<'a> Elf<'a> {
    pub(super) fn parse(window: &'a Window<'a>) -> Option<Self> {
        let class = Class::of(&window.head)?;
        let size = class.section_header_size() as u64;
        let table = || {
            let offset = Some(class.get(&window.head, E_SHOFF)).filter(|offset| *offset != 0)?;
            let count = match class.get(&window.head, E_SHNUM) {
                0 => class.get(&window.read(offset, size)?, SH_SIZE),
                count => count,
            };
            window.table(offset, count.checked_mul(size)?)
        };
        Some(Self {
            class,
            window,
            table: table().unwrap_or_default(),
        })
    }

    /// A field of the file's header.
    pub fn get(&self, field: Field) -> u64 {
        self.class.get(&self.window.head, field)
    }

    pub fn machine(&self) -> Machine {
        Machine::Elf {
            class: 1 + u8::from(self.class.wide),
            data: 1 + u8::from(self.class.big_endian),
            machine: self.get(E_MACHINE) as u16,
        }
    }

    pub fn sections(&self) -> impl Iterator<Item = Section> {
        self.sections_where(|_, _| true)
    }

    /// Those whose type and flags are wanted.
    pub fn sections_where(
        &self,
        wants: impl Fn(u64, u64) -> bool,
    ) -> impl Iterator<Item = Section> {
        let class = self.class;
        self.table
            .records(class.section_header_size(), move |header| {
                wants(class.get(header, SH_TYPE), class.get(header, SH_FLAGS))
                    .then(|| Section::new(class, header))
            })
    }

    fn section(&self, index: u64) -> Option<Section> {
        let size = self.class.section_header_size() as u64;
        let header = self.table.read(index * size, size)?;
        (!header.is_empty()).then(|| Section::new(self.class, &header))
    }

    pub fn first_of_type(&self, wanted: u64) -> Option<Section> {
        self.sections_where(|kind, _| kind == wanted).next()
    }

    pub(super) fn table(&self, section: Section) -> Option<Table<'a>> {
        self.window
            .table(section.get(SH_OFFSET), section.get(SH_SIZE))
    }

    pub fn data(&self, section: Section) -> Option<Cow<'a, [u8]>> {
        self.window
            .read(section.get(SH_OFFSET), section.get(SH_SIZE))
    }

    /// The strings that a symbol table refers to.
    pub fn strings_of(&self, section: Section) -> Option<Cow<'a, [u8]>> {
        self.data(self.section(section.get(SH_LINK))?)
    }

    /// The index of the section that holds the names of sections.
    pub fn names_index(&self) -> u64 {
        match (self.get(E_SHSTRNDX), self.section(0)) {
            (SHN_XINDEX, Some(first)) => first.get(SH_LINK),
            (index, _) => index,
        }
    }

    pub(super) fn names(&self) -> Table<'a> {
        let section = self.section(self.names_index());
        section
            .and_then(|names| self.table(names))
            .unwrap_or_default()
    }
}

/// What a shared library says about itself and the libraries that it needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dynamic {
    pub soname: Option<BString>,
    pub needed: Vec<BString>,
    /// `DT_RUNPATH`, or else `DT_RPATH`, split at colons.
    pub run_paths: Vec<BString>,
    pub machine: Machine,
}

/// None unless the source is ELF with a dynamic section, which linkers find by its section header.
pub fn dynamic(source: &Source) -> Option<Dynamic> {
    let window = Window::whole(source)?;
    let elf = Elf::parse(&window)?;
    let section = elf.first_of_type(SHT_DYNAMIC)?;
    let table = elf.table(section)?;
    let strings = elf.table(elf.section(section.get(SH_LINK))?)?;
    let entry = |entry: &[u8]| Some((elf.class.get(entry, D_TAG), elf.class.get(entry, D_VAL)));
    let values = |wanted| {
        let entries = table.records(elf.class.pick([8, 16]), entry);
        let live = entries.take_while(|(tag, _)| *tag != 0);
        live.filter_map(move |(tag, value)| (tag == wanted).then_some(value))
    };
    let name = |offset| Some(BString::from(&*strings.name(offset)?));
    let run_path = values(DT_RUNPATH).last().or(values(DT_RPATH).last());
    let run_path = run_path.and_then(|offset| strings.string(offset, LARGEST_HELD));
    let folders = run_path
        .iter()
        .flat_map(|list| list.split(|byte| *byte == b':'));
    Some(Dynamic {
        soname: values(DT_SONAME).last().and_then(name),
        needed: values(DT_NEEDED).filter_map(name).collect(),
        run_paths: folders.map(BString::from).collect(),
        machine: elf.machine(),
    })
}
