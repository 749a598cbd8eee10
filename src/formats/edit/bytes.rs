//! Reading and writing numbers one after another, in either byte order.

use bstr::BString;

use crate::formats::fields::{big, little};
use crate::formats::leb;

pub struct Reader<'a> {
    pub rest: &'a [u8],
    big_endian: bool,
}

impl<'a> Reader<'a> {
    pub fn new(rest: &'a [u8], big_endian: bool) -> Self {
        Self { rest, big_endian }
    }

    pub fn bytes(&mut self, size: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..size)
    }

    pub fn number(&mut self, size: usize) -> Option<u64> {
        let read = if self.big_endian { big } else { little };
        read(self.bytes(size)?, 0, size)
    }

    pub fn numbers<const N: usize>(&mut self, sizes: [usize; N]) -> Option<[u64; N]> {
        let mut numbers = [0; N];
        for (number, size) in numbers.iter_mut().zip(sizes) {
            *number = self.number(size)?;
        }
        Some(numbers)
    }

    pub fn unsigned_leb(&mut self) -> Option<u64> {
        let (value, size) = leb::unsigned(self.rest)?;
        self.bytes(size).and(Some(value))
    }

    pub fn signed_leb(&mut self) -> Option<u64> {
        let (value, size) = leb::signed(self.rest)?;
        self.bytes(size).and(Some(value))
    }

    /// All the rest, as indexes below `limit`.
    pub fn indexes(
        mut self,
        limit: usize,
        next: fn(&mut Self) -> Option<u64>,
    ) -> Option<Vec<usize>> {
        let mut indexes = Vec::new();
        while !self.rest.is_empty() {
            indexes.push(index(next(&mut self)?, limit)?);
        }
        Some(indexes)
    }
}

pub fn index(number: u64, limit: usize) -> Option<usize> {
    usize::try_from(number).ok().filter(|index| *index < limit)
}

#[derive(Default)]
pub struct Out {
    pub bytes: Vec<u8>,
    big_endian: bool,
}

impl Out {
    pub fn new(big_endian: bool) -> Self {
        Self {
            bytes: Vec::new(),
            big_endian,
        }
    }

    pub fn end(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub fn number(&mut self, size: usize, value: u64) {
        match self.big_endian {
            true => self.bytes.extend(&value.to_be_bytes()[8 - size..]),
            false => self.bytes.extend(&value.to_le_bytes()[..size]),
        }
    }

    pub fn numbers<const N: usize>(&mut self, sizes: [usize; N], values: [u64; N]) {
        for (size, value) in sizes.into_iter().zip(values) {
            self.number(size, value);
        }
    }

    pub fn leb(&mut self, value: u64) {
        leb::write(&mut self.bytes, value);
    }

    /// Appends a NUL-ended string, and returns its offset.
    pub fn string(&mut self, text: &[u8]) -> u64 {
        let offset = self.end();
        self.bytes.extend(text);
        self.bytes.push(0);
        offset
    }

    pub fn align(&mut self, to: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(to), 0);
    }
}

/// How much may be copied out of a file, whose tables can name the same bytes over and over.
pub struct Allowance(usize);

impl Allowance {
    pub fn of(file: &[u8]) -> Self {
        Self(file.len().saturating_mul(8).saturating_add(1 << 20))
    }

    pub fn spend<'a>(&mut self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        self.0 = self.0.checked_sub(bytes.len())?;
        Some(bytes)
    }

    pub fn copy(&mut self, bytes: &[u8]) -> Option<BString> {
        self.spend(bytes).map(BString::from)
    }
}
