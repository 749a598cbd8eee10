//! Bytes that are read by position, so that a large file costs only what is asked of it.

use std::borrow::{Borrow, Cow};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use super::table::{LARGEST_HELD, Table};
use super::{FileKind, host};

const PIECE: u64 = 256 << 10;

/// Reads on from `offset` whatever the file's own position, so that threads can share a file.
pub struct At<F> {
    pub file: F,
    pub offset: u64,
}

impl<F: Borrow<File>> Read for At<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = host::read_at(self.file.borrow(), buffer, self.offset)?;
        self.offset += read as u64;
        Ok(read)
    }
}

/// A file read by position, or bytes in memory.
pub struct Source(Store);

enum Store {
    File(File, u64),
    Bytes(Vec<u8>),
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        Ok(Self::file(file, size))
    }

    pub fn file(file: File, size: u64) -> Self {
        Self(Store::File(file, size))
    }

    pub fn bytes(bytes: Vec<u8>) -> Self {
        Self(Store::Bytes(bytes))
    }

    pub fn len(&self) -> u64 {
        match &self.0 {
            Store::File(_, size) => *size,
            Store::Bytes(bytes) => bytes.len() as u64,
        }
    }

    /// The kind of the file, or of a library's member.
    pub fn kind(&self, Range { start, end }: Range<u64>) -> io::Result<FileKind> {
        let first = self.read(start..end.min(start.saturating_add(64)))?;
        Ok(FileKind::of(&first))
    }

    /// `range` in pieces, of which all but the last have a round size.
    pub(super) fn pieces(
        &self,
        range: Range<u64>,
    ) -> impl Iterator<Item = io::Result<Cow<'_, [u8]>>> {
        let starts = range.clone().step_by(PIECE as usize);
        starts.map(move |start| self.read(start..range.end.min(start + PIECE)))
    }

    pub fn contains(&self, text: &[u8]) -> bool {
        (0..self.len()).step_by(PIECE as usize).any(|start| {
            let piece = self.read(start..self.len().min(start + PIECE + text.len() as u64));
            piece.is_ok_and(|piece| memchr::memmem::find(&piece, text).is_some())
        })
    }

    /// All of `range`, or an error if it reaches past the end.
    pub fn read(&self, range: Range<u64>) -> io::Result<Cow<'_, [u8]>> {
        if range.start > range.end || range.end > self.len() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match &self.0 {
            Store::Bytes(bytes) => Ok(bytes[range.start as usize..range.end as usize].into()),
            Store::File(file, _) => {
                let size = usize::try_from(range.end - range.start).map_err(io::Error::other)?;
                // Zeroed memory is cheapest when asked for as such, but that call cannot fail.
                let mut bytes = vec![0; size.min(64 << 20)];
                bytes.try_reserve_exact(size - bytes.len())?;
                bytes.resize(size, 0);
                let offset = range.start;
                At { file, offset }.read_exact(&mut bytes)?;
                Ok(bytes.into())
            }
        }
    }
}

/// One object in a source, with offsets from its own start.
pub(super) struct Window<'a> {
    source: &'a Source,
    pub start: u64,
    pub size: u64,
    /// The first bytes, or all of a small object: copying those costs less than a second call.
    pub head: Cow<'a, [u8]>,
}

impl<'a> Window<'a> {
    const SMALL: u64 = 16 << 10;
    const HEAD: u64 = 2 << 10;

    pub fn new(source: &'a Source, object: Range<u64>) -> Option<Self> {
        let start = object.start;
        let size = object.end.min(source.len()).checked_sub(start)?;
        let head = if size > Self::SMALL { Self::HEAD } else { size };
        Some(Self {
            source,
            start,
            size,
            head: source.read(start..start + head).ok()?,
        })
    }

    pub fn whole(source: &'a Source) -> Option<Self> {
        Self::new(source, 0..source.len())
    }

    /// A window on a part of this one.
    pub fn part(&self, offset: u64, size: u64) -> Option<Self> {
        let end = self.end_of(offset, size)?;
        Self::new(self.source, self.start + offset..self.start + end)
    }

    pub fn read(&self, offset: u64, size: u64) -> Option<Cow<'_, [u8]>> {
        let end = self.end_of(offset, size)?;
        if end <= self.head.len() as u64 {
            return Some(self.head[offset as usize..end as usize].into());
        }
        self.source.read(self.start + offset..self.start + end).ok()
    }

    /// As `read`, for what may be of any size.
    pub fn table(&self, offset: u64, size: u64) -> Option<Table<'_>> {
        match size {
            ..=LARGEST_HELD => self.read(offset, size).map(Table::Held),
            _ => {
                let end = self.end_of(offset, size)?;
                Table::new(self.source, self.start + offset..self.start + end)
            }
        }
    }

    /// As `read`, but stops at the end.
    pub fn read_up_to(&self, offset: u64, size: u64) -> Option<Cow<'_, [u8]>> {
        self.read(offset, size.min(self.size.checked_sub(offset)?))
    }

    fn end_of(&self, offset: u64, size: u64) -> Option<u64> {
        offset.checked_add(size).filter(|end| *end <= self.size)
    }
}
