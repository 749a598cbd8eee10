//! The content of extbinary's sections.
//!
//! llvm-profdata reads every function in turn, but a compiler loads only those that it needs,
//! through the offset table. So a file can look right and still give lld nothing.

use super::binary::{self, Bodies, Spelling};
use super::cursor::Cursor;
use super::metadata::Metadata;
use super::sections::{self, Allowance, Section};
use crate::profile::builder::Builder;
use crate::profile::error::{Error, Place, Result};
use crate::profile::layout::{flag, section};
use crate::profile::model::Frame;
use crate::profile::names::{Id, Interner, Names, UNIQUE_SUFFIX};
use crate::profile::{MAX_DEPTH, Name};

const REPAIR: &str = "converting the profile to extbinary repairs it";

pub fn read(bytes: &[u8], builder: &mut Builder) -> Result<()> {
    let mut table = sections::table(bytes)?;
    check_order(&table, builder);
    for unknown in table.extract_if(.., |entry| {
        !matches!(entry.kind, 1..=6 | section::FUNCTIONS)
    }) {
        let message = format_args!("type {} is skipped, as it is by LLVM 22", unknown.kind);
        builder.origin.remarks.doubt(unknown.place(), message);
    }
    // Flags first and metadata last, wherever they are, so that converting loses nothing.
    table.sort_by_key(|entry| {
        (
            entry.kind != section::SUMMARY,
            entry.kind == section::METADATA,
        )
    });
    let mut allowance = Allowance::of(bytes);
    let mut reader = Reader {
        builder,
        names: Vec::new(),
        contexts: Vec::new(),
        slots: Default::default(),
        symbols: Interner::default(),
        offsets: None,
        stated: 0,
    };
    for entry in &table {
        let content = entry.content(&mut allowance)?;
        let mut cursor = entry.cursor(&content);
        reader.section(entry, &mut cursor)?;
        if !cursor.is_empty() {
            return Err(cursor.malformed("the section has bytes after its content"));
        }
    }
    let (symbols, stated) = (reader.symbols.names, reader.stated);
    binary::check_functions(stated, Place::Nowhere, builder);
    builder.symbols = Names::sorted(symbols.iter().map(Name::as_bytes));
    Ok(())
}

fn check_order(table: &[Section], builder: &mut Builder) {
    let first = |kind| table.iter().position(|entry| entry.kind == kind);
    let remarks = &mut builder.origin.remarks;
    let Some(summary) = first(section::SUMMARY) else {
        let message = format_args!("there is no summary section, which lld needs: {REPAIR}");
        return remarks.misread(Place::Nowhere, message);
    };
    let changes_reading = table[summary].has(flag::CONTEXT_SENSITIVE | flag::VTABLES);
    let is_keyed = |entry: &Section| matches!(entry.kind, section::OFFSETS | section::FUNCTIONS);
    if changes_reading && table[..summary].iter().any(is_keyed) {
        let message = format_args!(
            "it is listed after the functions, so LLVM reads them without its flags: {REPAIR}"
        );
        remarks.misread(table[summary].place(), message);
    }
    let functions = table.iter().rposition(|e| e.kind == section::FUNCTIONS);
    let metadata = table.iter().rposition(|e| e.kind == section::METADATA);
    if let Some(early) = metadata.filter(|_| metadata < functions) {
        let message = format_args!(
            "it is listed before the functions, so LLVM drops their checksums and attributes: \
             {REPAIR}"
        );
        remarks.misread(table[early].place(), message);
    }
}

/// The callers of a function, and its name.
type Context = (Box<[Frame]>, Id);

struct Reader<'a> {
    builder: &'a mut Builder,
    names: Vec<Id>,
    contexts: Vec<Context>,
    /// The function that each key stands for, once it has been used.
    slots: foldhash::HashMap<u64, usize>,
    symbols: Interner,
    /// The last offset table, as positions and keys.
    offsets: Option<Vec<(u64, u64)>>,
    /// The number of functions in the summary.
    stated: u64,
}

impl Reader<'_> {
    fn section(&mut self, entry: &Section, cursor: &mut Cursor) -> Result<()> {
        let builder = &mut *self.builder;
        builder.origin.compressed |= entry.has(flag::COMPRESSED);
        builder.origin.split |= entry.has(flag::NO_INLINEES);
        match entry.kind {
            section::SUMMARY => {
                self.stated = binary::summary(cursor, builder)?;
                builder.flags.partial |= entry.has(flag::PARTIAL);
                builder.flags.context_sensitive |= entry.has(flag::CONTEXT_SENSITIVE);
                builder.flags.flow_sensitive |= entry.has(flag::FLOW_SENSITIVE);
                builder.flags.pre_inlined |= entry.has(flag::PRE_INLINED);
                builder.origin.vtable_layout |= entry.has(flag::VTABLES);
                Ok(())
            }
            section::NAMES => self.name_table(entry, cursor),
            section::CONTEXTS => self.context_table(cursor),
            section::OFFSETS => self.offset_table(entry, cursor),
            section::FUNCTIONS => self.functions(entry, cursor),
            section::METADATA => self.metadata(entry, cursor),
            _ => self.symbol_list(cursor),
        }
    }

    fn name_table(&mut self, entry: &Section, cursor: &mut Cursor) -> Result<()> {
        let spelling = match (entry.has(flag::MD5), entry.has(flag::FIXED_WIDTH)) {
            (_, true) => Spelling::FixedGuids,
            (true, false) => Spelling::Guids,
            (false, false) => Spelling::Strings,
        };
        let is_first = self.builder.names.names.len() == 0;
        self.names = binary::names(cursor, spelling, self.builder)?;
        self.new_keys();
        let builder = &mut *self.builder;
        builder.flags.unique_suffixes |= entry.has(flag::UNIQUE_SUFFIXES);
        if is_first && !builder.flags.unique_suffixes && builder.names.names.mention(UNIQUE_SUFFIX)
        {
            let message = format_args!(
                "names have .__uniq. suffixes but the flag for them is off, so LLVM matches none \
                 of those functions: {REPAIR}"
            );
            builder.origin.remarks.misread(entry.place(), message);
        }
        Ok(())
    }

    fn context_table(&mut self, cursor: &mut Cursor) -> Result<()> {
        self.contexts.clear();
        for _ in 0..cursor.count(1)? {
            let count = cursor.count(3)?;
            if count > MAX_DEPTH {
                return Err(Error::too_deep(cursor.place()));
            }
            let frame = |_| {
                let name = binary::name(cursor, &self.names)?;
                binary::location(cursor).map(|location| Frame { name, location })
            };
            let mut frames = (0..count).map(frame).collect::<Result<Vec<_>>>()?;
            let leaf = frames.pop().map(|leaf| leaf.name);
            let leaf = leaf.ok_or_else(|| cursor.malformed("a context has no frames"))?;
            self.contexts.push((frames.into(), leaf));
        }
        self.new_keys();
        Ok(())
    }

    /// Forgets what keys stood for under the last table.
    fn new_keys(&mut self) {
        self.slots = Default::default();
    }

    fn offset_table(&mut self, entry: &Section, cursor: &mut Cursor) -> Result<()> {
        let mut offsets = Vec::new();
        for _ in 0..cursor.count(2)? {
            let key = cursor.number()?;
            context(self.builder, &self.contexts, &self.names, cursor, key)?;
            offsets.push((cursor.number()?, key));
        }
        if self.builder.flags.context_sensitive && !entry.has(flag::SORTED) {
            let message = format_args!(
                "the contexts are not marked as sorted, so LLVM may load only some: {REPAIR}"
            );
            self.builder.origin.remarks.doubt(entry.place(), message);
        }
        self.offsets = Some(offsets);
        Ok(())
    }

    fn functions(&mut self, entry: &Section, cursor: &mut Cursor) -> Result<()> {
        let (start, mut found) = (cursor.position(), Vec::new());
        let names = &self.names;
        let mut bodies = Bodies::new(names, self.builder.origin.vtable_layout);
        while !cursor.is_empty() {
            let position = (cursor.position() - start) as u64;
            let (head, key) = (cursor.number()?, cursor.number()?);
            let (callers, name) = context(self.builder, &self.contexts, names, cursor, key)?;
            let builder = &mut *self.builder;
            let slot = *self
                .slots
                .entry(key)
                .or_insert_with(|| builder.slot(callers, name));
            builder.add(slot, head, bodies.read(cursor)?);
            found.push((position, key));
        }

        let problem = match self.offsets.take() {
            None => "no function offset table is listed before it, so lld loads none of it",
            Some(mut offsets) => {
                offsets.sort_unstable();
                if offsets == found {
                    return Ok(());
                }
                "the function offset table does not match it, so lld loads the wrong part"
            }
        };
        let remarks = &mut self.builder.origin.remarks;
        remarks.misread(entry.place(), format_args!("{problem}: {REPAIR}"));
        Ok(())
    }

    fn symbol_list(&mut self, cursor: &mut Cursor) -> Result<()> {
        while !cursor.is_empty() {
            self.symbols.intern(cursor.string()?);
        }
        Ok(())
    }

    fn metadata(&mut self, entry: &Section, cursor: &mut Cursor) -> Result<()> {
        // Inlinees are found by binary search.
        self.builder.add_up();
        self.builder.flags.probe_based |= entry.has(flag::CHECKSUMS);
        let metadata = Metadata {
            names: &self.names,
            checksums: entry.has(flag::CHECKSUMS),
            attributes: entry.has(flag::ATTRIBUTES),
            inlinees: !self.builder.flags.context_sensitive,
        };
        while !cursor.is_empty() {
            let key = cursor.number()?;
            let (callers, name) = context(self.builder, &self.contexts, &self.names, cursor, key)?;
            let slot = self.builder.find(callers, name);
            let node = slot.map(|slot| &mut self.builder.functions[slot].node);
            metadata.read(cursor, node, 0)?;
        }
        Ok(())
    }
}

/// What a key stands for: a context if the profile is context-sensitive, and else a name.
fn context<'a>(
    builder: &Builder,
    contexts: &'a [Context],
    names: &[Id],
    cursor: &Cursor,
    key: u64,
) -> Result<(&'a [Frame], Id)> {
    if builder.flags.context_sensitive {
        let (callers, name) = cursor.pick(contexts, key, "context")?;
        Ok((callers, *name))
    } else {
        Ok((&[], *cursor.pick(names, key, "name")?))
    }
}
