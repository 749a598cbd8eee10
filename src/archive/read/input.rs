//! The bytes of a tar, whatever its compression. The content tells which, never the name.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use anyhow::{Result, bail};
use flate2::bufread::GzDecoder;

use super::refusal::Refused;
use super::scan::is_header;
use crate::formats::At;

const UNSUPPORTED: [(&[u8], &str); 4] = [
    (b"\xfd7zXZ\0", "xz"),
    (b"BZh", "bzip2"),
    (b"PK\x03\x04", "zip"),
    (b"7z\xbc\xaf", "7z"),
];

pub enum Input<'a> {
    /// A plain tar, in which we can seek.
    Plain(At<File>),
    Stream(Box<dyn Read + 'a>),
}

impl<'a> Input<'a> {
    pub fn of_file(file: File) -> Result<Self> {
        if !file.metadata()?.is_file() {
            return Self::of_stream(file);
        }
        let (mut file, mut start) = (At { file, offset: 0 }, [0; 512]);
        let is_plain = file.read_exact(&mut start).is_ok() && is_header(&start);
        file.offset = 0;
        match is_plain {
            true => Ok(Self::Plain(file)),
            false => Self::of_stream(file),
        }
    }

    pub fn of_stream(mut stream: impl Read + 'a) -> Result<Self> {
        let mut start = Vec::new();
        stream.by_ref().take(512).read_to_end(&mut start)?;
        let whole = BufReader::with_capacity(128 << 10, Cursor::new(start.clone()).chain(stream));
        let mut others = UNSUPPORTED.iter();
        Ok(Self::Stream(match start[..] {
            [] => bail!(Refused("it is empty; ask for a new copy".into())),
            _ if is_header(&start) => Box::new(whole),
            [0x1f, 0x8b, ..] => Box::new(Members(Some(GzDecoder::new(whole)))),
            // The second is a frame to skip, with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::with_buffer(whole)?)
            }
            _ => match others.find(|(magic, _)| start.starts_with(magic)) {
                Some((_, name)) => bail!("{name} files are not supported; unpack it first"),
                None => Box::new(whole),
            },
        }))
    }

    /// Passing the end is no error: the next read finds that out.
    pub fn skip(&mut self, length: u64) -> io::Result<()> {
        match self {
            Self::Plain(file) => {
                file.offset += length;
                Ok(())
            }
            Self::Stream(stream) => io::copy(&mut stream.take(length), &mut io::sink()).map(drop),
        }
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.read(buffer),
            Self::Stream(stream) => stream.read(buffer),
        }
    }
}

/// A run of gzip members. Unlike `MultiGzDecoder`, it accepts the zeros that bsdtar pads with.
struct Members<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let read = member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let more = !matches!(member.get_mut().fill_buf()?, [] | [0, ..]);
            let ended = self.0.take().filter(|_| more);
            self.0 = ended.map(|ended| GzDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}
