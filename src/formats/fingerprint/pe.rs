//! The parts of a PE image, and where it keeps time stamps and ids.

use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;

use super::{Layout, Part};
use crate::formats::coff::Coff;
use crate::formats::fields::little;
use crate::formats::source::Window;

// Data directories.
const EXPORTS: usize = 0;
const IMPORTS: usize = 1;
const RESOURCES: usize = 2;
const DEBUG: usize = 6;
const LOAD_CONFIG: usize = 10;
const DELAYED_IMPORTS: usize = 13;

const DEBUG_CODEVIEW: u64 = 2;
const DEBUG_REPRO: u64 = 16;

// In the optional header.
const LINKER_VERSION: Range<usize> = 2..4;
const ENTRY_POINT: Range<usize> = 16..20;
const CHECKSUM: Range<usize> = 64..68;

/// The most entries of one table that are searched for time stamps.
const MOST_ENTRIES: usize = 1 << 16;

pub fn layout(window: &Window) -> Option<Layout<'static>> {
    let coff = Coff::parse(window).filter(|coff| coff.header_offset != 0)?;
    let start = coff.header_offset;
    let header = window.read(start, 20)?;
    let mut optional = window
        .read(start + 20, little(&header, 16, 2)?)?
        .into_owned();
    let entry_point = optional.get(ENTRY_POINT)?.to_vec();
    for field in [LINKER_VERSION, ENTRY_POINT, CHECKSUM] {
        optional.get_mut(field)?.fill(0);
    }

    let mut parts = vec![
        Part::of_file("[DOS stub]", 0..start - 4),
        Part::of_file("[COFF header]", start..start + 20),
        Part::of_summary("[optional header]", optional.clone()),
        Part::of_summary("[entry point]", entry_point),
    ];
    let (names, mut end) = (coff.section_names(), 0);
    let mut sections = Vec::new();
    for section in coff.sections() {
        let bytes = section.offset()..section.offset() + section.size();
        end = end.max(bytes.end);
        sections.push((little(&section.header, 12, 4)?, bytes.clone()));
        parts.push(Part {
            name: section.name(&names).into_owned().into(),
            size: little(&section.header, 8, 4)?,
            summary: section.header[8..].to_vec(),
            bytes,
        });
    }
    let symbols = Some(coff.symbols_offset).filter(|at| (end.max(1)..window.size).contains(at));
    let rest = [
        Part::of_file("[after the sections]", end..symbols.unwrap_or(window.size)),
        Part::of_file(
            "[symbol table]",
            symbols.unwrap_or(window.size)..window.size,
        ),
    ];
    parts.extend(rest.into_iter().filter(|part| part.size != 0));

    sections.sort_by_key(|(address, _)| *address);
    let is_wide = little(&optional, 0, 2)? == 0x20b;
    let mut image = Image {
        window,
        sections,
        directories: optional.get(if is_wide { 112 } else { 96 }..)?,
        masks: Vec::new(),
    };
    image.mask(start + 4, 4);
    image.mask_rich_header(start);
    image.mask_first(EXPORTS);
    image.mask_first(LOAD_CONFIG);
    image.mask_each(IMPORTS, 20, 4);
    image.mask_each(DELAYED_IMPORTS, 32, 28);
    image.mask_resources();
    image.mask_debug();
    Some(Layout::of(parts, image.masks))
}

struct Image<'a> {
    window: &'a Window<'a>,
    /// Each section's address and its bytes in the file, by address.
    sections: Vec<(u64, Range<u64>)>,
    directories: &'a [u8],
    masks: Vec<Range<u64>>,
}

impl Image<'_> {
    fn mask(&mut self, offset: u64, size: u64) {
        self.masks.push(offset..offset + size);
    }

    /// Where in the file a directory is.
    fn directory(&self, index: usize) -> Option<Range<u64>> {
        let address = little(self.directories, 8 * index, 4).filter(|address| *address != 0)?;
        let size = little(self.directories, 8 * index + 4, 4)?;
        let below = self
            .sections
            .partition_point(|(start, _)| *start <= address);
        let (start, bytes) = self.sections[..below].last()?;
        let offset = bytes.start + (address - start);
        bytes
            .contains(&offset)
            .then(|| offset..bytes.end.min(offset + size))
    }

    /// link.exe lists the build numbers of the tools, its own too, after the DOS program. The list
    /// ends with "Rich" and a key, and starts with "DanS" under that key.
    fn mask_rich_header(&mut self, header: u64) -> Option<()> {
        let stub = self.window.read(0, header.min(4096))?;
        let end = stub.rfind("Rich")?;
        let key = little(&stub, end + 4, 4)? as u32;
        let start = stub[..end].rfind((u32::from_le_bytes(*b"DanS") ^ key).to_le_bytes())?;
        self.mask(start as u64, (end + 8 - start) as u64);
        Some(())
    }

    /// For a directory whose second word is a time stamp.
    fn mask_first(&mut self, index: usize) {
        if let Some(directory) = self.directory(index) {
            self.mask(directory.start + 4, 4);
        }
    }

    /// For a directory that is a table, which an entry of zeros may end early.
    fn mask_each(&mut self, index: usize, entry_size: usize, stamp: u64) -> Option<()> {
        for offset in self
            .directory(index)?
            .step_by(entry_size)
            .take(MOST_ENTRIES)
        {
            let entry = self.window.read(offset, entry_size as u64)?;
            entry.iter().find(|byte| **byte != 0)?;
            self.mask(offset + stamp, 4);
        }
        Some(())
    }

    fn mask_resources(&mut self) -> Option<()> {
        const IS_FOLDER: u64 = 1 << 31;
        let root = self.directory(RESOURCES)?.start;
        let (mut waiting, mut seen) = (vec![root], HashSet::new());
        let mut room = self.window.size;
        while let Some(offset) = waiting.pop() {
            let header = self.window.read(offset, 16)?;
            self.mask(offset + 4, 4);
            let size = 8 * (little(&header, 12, 2)? + little(&header, 14, 2)?);
            room = room.checked_sub(size)?;
            for entry in self.window.read(offset + 16, size)?.chunks_exact(8) {
                let target = little(entry, 4, 4)?;
                if target & IS_FOLDER != 0 && seen.insert(target) {
                    waiting.push(root + (target ^ IS_FOLDER));
                }
            }
        }
        Some(())
    }

    /// MinGW's `.buildid` section is such a directory too, with a CodeView record.
    fn mask_debug(&mut self) -> Option<()> {
        for offset in self.directory(DEBUG)?.step_by(28).take(MOST_ENTRIES) {
            let entry = self.window.read(offset, 28)?;
            self.mask(offset + 4, 4);
            let (size, data) = (little(&entry, 16, 4)?, little(&entry, 24, 4)?);
            match little(&entry, 12, 4)? {
                // The GUID and the age, between the signature and the PDB's path.
                DEBUG_CODEVIEW if size >= 24 => self.mask(data + 4, 20),
                DEBUG_REPRO => self.mask(data, size),
                _ => {}
            }
        }
        Some(())
    }
}
