//! A run of records or strings in a file: in memory if it is small, else read a piece at a time.

use std::borrow::Cow;
use std::ops::Range;

use super::fields::until_nul;
use super::{LONGEST_NAME, Source};

pub(super) const LARGEST_HELD: u64 = 4 << 20;
const PIECE: u64 = 1 << 20;

pub(super) enum Table<'a> {
    Held(Cow<'a, [u8]>),
    Stored(&'a Source, Range<u64>),
}

impl Default for Table<'_> {
    fn default() -> Self {
        Self::Held(Cow::default())
    }
}

impl<'a> Table<'a> {
    /// None if `range` reaches past the end.
    pub fn new(source: &'a Source, range: Range<u64>) -> Option<Self> {
        match range.end.checked_sub(range.start)? {
            ..=LARGEST_HELD => source.read(range).ok().map(Self::Held),
            _ => (range.end <= source.len()).then_some(Self::Stored(source, range)),
        }
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Held(bytes) => bytes.len() as u64,
            Self::Stored(_, range) => range.end - range.start,
        }
    }

    pub fn part(&self, Range { start, end }: Range<usize>) -> Option<Table<'_>> {
        match self {
            Self::Held(bytes) => Some(Table::Held(bytes.get(start..end)?.into())),
            Self::Stored(source, range) => {
                let part = range.start + start as u64..range.start + end as u64;
                (part.end <= range.end).then(|| Table::new(source, part))?
            }
        }
    }

    /// Stops at the end.
    pub fn read(&self, offset: u64, size: u64) -> Option<Cow<'_, [u8]>> {
        let end = offset + size.min(self.len().checked_sub(offset)?);
        match self {
            Self::Held(bytes) => Some(bytes[offset as usize..end as usize].into()),
            Self::Stored(source, range) => {
                source.read(range.start + offset..range.start + end).ok()
            }
        }
    }

    /// The NUL-ended string at `offset`, cut at `longest` bytes.
    pub fn string(&self, offset: u64, longest: u64) -> Option<Cow<'_, [u8]>> {
        let bytes = self.read(offset, longest)?;
        let size = until_nul(&bytes).len();
        Some(first(bytes, size))
    }

    pub fn name(&self, offset: u64) -> Option<Cow<'_, [u8]>> {
        self.string(offset, LONGEST_NAME as u64)
    }

    /// What `pick` makes of each whole record of `size` bytes.
    pub fn records<T>(
        &self,
        size: usize,
        mut pick: impl FnMut(&[u8]) -> Option<T>,
    ) -> impl Iterator<Item = T> {
        let mut pieces = self.pieces(move |piece| piece.len() / size * size);
        let (mut piece, mut at) = (Cow::default(), 0);
        std::iter::from_fn(move || {
            loop {
                while let Some(record) = <[u8]>::get(&piece, at..at + size) {
                    at += size;
                    if let Some(found) = pick(record) {
                        return Some(found);
                    }
                }
                (piece, at) = (pieces.next()?.1, 0);
            }
        })
    }

    /// All of it, with offsets. `whole` says how much of a piece is whole entries.
    pub fn pieces(
        &self,
        whole: impl Fn(&[u8]) -> usize,
    ) -> impl Iterator<Item = (u64, Cow<'_, [u8]>)> {
        let step = match self {
            Self::Held(_) => self.len(),
            Self::Stored(..) => PIECE,
        };
        let mut next = 0;
        std::iter::from_fn(move || {
            let offset = next;
            let mut piece = self.read(offset, step).filter(|piece| !piece.is_empty())?;
            if offset + step < self.len()
                && let size @ 1.. = whole(&piece)
            {
                piece = first(piece, size);
            }
            next += piece.len() as u64;
            Some((offset, piece))
        })
    }
}

fn first(bytes: Cow<'_, [u8]>, size: usize) -> Cow<'_, [u8]> {
    match bytes {
        Cow::Borrowed(bytes) => bytes[..size].into(),
        Cow::Owned(bytes) => bytes[..size].to_vec().into(),
    }
}
