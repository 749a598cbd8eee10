//! A cursor that slides over more bytes than are in memory.

use std::io::{self, Read};

use super::fill;
use crate::profile::error::Result;
use crate::profile::read::cursor::{Cursor, Extent};

/// What one step may read. The longest, a summary, has a few hundred bytes.
const AHEAD: usize = 4 << 10;
const BUFFER: usize = 64 << 10;

pub struct Stream<'a> {
    from: &'a mut dyn Read,
    buffer: Vec<u8>,
    /// The positions of the buffer's first byte, of the next byte, and of the end.
    start: usize,
    pub position: usize,
    end: usize,
    pub part: &'static str,
    extent: Extent,
}

impl<'a> Stream<'a> {
    /// Over what `from` gives, which has the positions from `start` to `end`.
    pub fn new(from: &'a mut dyn Read, start: usize, end: usize, extent: Extent) -> Self {
        Self {
            from,
            buffer: Vec::new(),
            start,
            position: start,
            end,
            part: "header",
            extent,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.position == self.end
    }

    #[inline]
    pub fn step<T>(&mut self, read: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
        self.look_ahead()?;
        let bytes = &self.buffer[self.position - self.start..];
        let mut cursor = Cursor::new(bytes, self.position, self.part, self.extent);
        cursor.beyond = self.beyond();
        let value = read(&mut cursor)?;
        self.position = cursor.position();
        Ok(value)
    }

    /// Steps over a string of any length, and shows `see` its end.
    pub fn string(&mut self, see: impl FnOnce(&[u8])) -> Result<()> {
        let start = self.position;
        loop {
            self.look_ahead()?;
            let rest = &self.buffer[self.position - self.start..];
            match memchr::memchr(0, rest) {
                Some(_) => return self.step(|cursor| cursor.string().map(see)),
                None if self.beyond() > 0 => self.position += rest.len() - AHEAD / 2,
                None => {
                    let mut cursor = Cursor::new(&[], start, self.part, self.extent);
                    cursor.beyond = self.end - start;
                    return cursor.string().map(see);
                }
            }
        }
    }

    fn beyond(&self) -> usize {
        self.end - self.start - self.buffer.len()
    }

    #[inline]
    fn look_ahead(&mut self) -> io::Result<()> {
        if self.position + AHEAD <= self.start + self.buffer.len() || self.beyond() == 0 {
            return Ok(());
        }
        self.buffer.drain(..self.position - self.start);
        self.start = self.position;
        let size = BUFFER.min(self.end - self.start);
        match fill(&mut self.buffer, &mut self.from, size)? {
            true => Err(io::ErrorKind::UnexpectedEof.into()),
            false => Ok(()),
        }
    }
}
