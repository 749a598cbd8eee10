//! `ar` archives in the dialects of GNU, BSD, Microsoft and AIX, and thin ones.

use std::collections::HashSet;
use std::ops::Range;

use bstr::{BString, ByteSlice};

use super::fields::decimal;
use super::table::Table;
pub use super::thin::rename_thin;
use super::{LONGEST_NAME, Source};

pub(super) const THIN_MAGIC: &[u8] = b"!<thin>\n";
pub(super) const HEADER_SIZE: usize = 60;
pub(super) const NAME_FIELD: Range<usize> = 0..16;
pub(super) const SIZE_FIELD: Range<usize> = 48..58;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// In a thin archive, a path.
    pub name: BString,
    /// Empty in a thin archive.
    pub data: Range<u64>,
}

/// The members in order, without the index and the name table: as many as can be read. An ordinary
/// archive that a thin one draws members from is one member, under its path.
pub fn members(source: &Source) -> Vec<Member> {
    let thin = match source.read(0..8).as_deref() {
        Ok(b"!<arch>\n") => false,
        Ok(THIN_MAGIC) => true,
        Ok(b"<bigaf>\n") => return aix_members(source),
        _ => return Vec::new(),
    };
    let (mut members, mut nested) = (Vec::new(), HashSet::new());
    for entry in Entries::new(source, thin) {
        if let Role::Member { name, position } = entry.role
            && (position.is_none() || nested.insert(name.clone()))
        {
            members.push(Member {
                name,
                data: entry.data,
            });
        }
    }
    members
}

pub(super) struct Entry {
    pub offset: u64,
    pub data: Range<u64>,
    pub role: Role,
}

pub(super) enum Role {
    /// A symbol index whose numbers have this many bytes.
    Index(usize),
    Names,
    /// Another table of the archiver's.
    Other,
    /// `position` is the member's offset in a nested archive, which `name` then names.
    Member {
        name: BString,
        position: Option<u64>,
    },
}

/// Every header of an archive, up to the first that is damaged.
pub(super) struct Entries<'a> {
    source: &'a Source,
    thin: bool,
    names: Table<'a>,
    /// Where the next header is.
    pub offset: u64,
}

impl<'a> Entries<'a> {
    pub fn new(source: &'a Source, thin: bool) -> Self {
        Self {
            source,
            thin,
            names: Table::default(),
            offset: 8,
        }
    }

    fn long_name(&self, offset: u64) -> Option<BString> {
        // GNU ends a name with "/\n", Microsoft with a NUL.
        let rest = self.names.name(offset)?;
        let line = rest.split_str("\n").next()?;
        Some(line.strip_suffix(b"/").unwrap_or(line).into())
    }
}

impl Iterator for Entries<'_> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        let offset = self.offset;
        let mut start = offset + HEADER_SIZE as u64;
        let header = self.source.read(offset..start).ok()?;
        let mut end = start + decimal(header.strip_suffix(b"`\n")?[SIZE_FIELD].trim_ascii())?;
        let member = |name: &[u8]| Role::Member {
            name: name.into(),
            position: None,
        };
        let role = match header[NAME_FIELD].trim_ascii_end() {
            b"/" => Role::Index(4),
            b"/SYM64/" => Role::Index(8),
            b"//" | b"ARFILENAMES/" => {
                self.names = Table::new(self.source, start..end)?;
                Role::Names
            }
            [b'/', b'<', ..] => Role::Other,
            [b'/', rest @ ..] => Role::Member {
                name: self.long_name(decimal(rest)?)?,
                position: rest.split_once_str(":").and_then(|(_, at)| decimal(at)),
            },
            // BSD puts a long name in front of the data.
            [b'#', b'1', b'/', size @ ..] if !size.is_empty() => {
                let name = start..start + decimal(size).filter(|size| *size <= end - start)?;
                start = name.end;
                member(&Table::new(self.source, name)?.name(0)?)
            }
            name => member(name.strip_suffix(b"/").unwrap_or(name)),
        };
        let role = match role {
            // BSD's index, which is never named through GNU's table.
            Role::Member { name, .. } if name.starts_with(b"__.SYMDEF") && header[0] != b'/' => {
                Role::Other
            }
            role => role,
        };
        if self.thin && matches!(role, Role::Member { .. }) {
            end = start;
        }
        self.offset = end.next_multiple_of(2);
        let data = start..end.min(self.source.len());
        Some(Entry { offset, data, role })
    }
}

/// AIX's members form a linked list.
fn aix_members(source: &Source) -> Vec<Member> {
    let number = |offset: u64, size: u64| {
        let field = source.read(offset..offset.checked_add(size)?).ok()?;
        decimal(&field).filter(|number| *number <= source.len())
    };
    let member_at = |offset: u64| {
        let name_size = number(offset + 108, 4)?.min(LONGEST_NAME as u64);
        let name = offset + 112..offset + 112 + name_size;
        let start = name.end.next_multiple_of(2) + 2;
        let data = start..start + number(offset, 20)?;
        let name = source.read(name).ok()?.into_owned().into();
        (data.end <= source.len()).then_some(Member { name, data })
    };
    let (last, mut seen) = (number(88, 20), HashSet::new());
    let next = |offset: &u64| number(offset + 20, 20).filter(|_| Some(*offset) != last);
    std::iter::successors(number(68, 20), next)
        .take_while(|offset| *offset != 0 && seen.insert(*offset))
        .map_while(member_at)
        .collect()
}
