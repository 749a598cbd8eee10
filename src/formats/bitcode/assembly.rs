//! The files that assembly in bitcode reads when LTO assembles it.
//!
//! LLVM writes a module's assembly and its inline assembly without an abbreviation, so each letter
//! is the same twelve bits wherever it stands. Looking for those needs no walk of every function,
//! and little memory.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::{BString, ByteSlice};

use super::stream::Bits;
use crate::formats::LONGEST_NAME;
use crate::formats::source::Window;

const CHUNK: u64 = 256 << 10;
/// Enough bytes for a whole directive that starts in a chunk.
const OVERLAP: u64 = 2 * LONGEST_NAME as u64;

fn bits(letter: u8) -> u64 {
    u64::from(letter & 31) | 32 | u64::from(letter >> 5) << 6
}

/// Wherever `.inc` stands, its 48 bits cover the low half of a 32-bit word. For each value of such
/// a half, bit N is set if a directive may start N bits before it.
static LEADS: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let mut leads = vec![0; 1 << 16];
    for text in [
        ".inc", ".inC", ".iNc", ".iNC", ".Inc", ".InC", ".INc", ".INC",
    ] {
        let start = text
            .bytes()
            .rfold(0, |all, letter| all << 12 | bits(letter));
        for lead in 0..32 {
            leads[usize::from((start >> lead) as u16)] |= 1 << lead;
        }
    }
    leads
});

/// An `.incbin` or `.include` directive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inclusion {
    /// As written, with any escape, macro argument or operand in it.
    pub name: BString,
    /// Whether the file is more assembly.
    pub is_source: bool,
}

impl Inclusion {
    /// Those in assembly that is plain text.
    pub fn all_in(text: &[u8]) -> impl Iterator<Item = Self> {
        let starts = text.find_iter(".");
        starts.filter_map(|at| Self::read(text[at..].iter().copied()))
    }

    fn read(text: impl Iterator<Item = u8>) -> Option<Self> {
        let mut text = text.take(LONGEST_NAME).peekable();
        text.next_if_eq(&b'.')?;
        let word = std::iter::from_fn(|| text.next_if(u8::is_ascii_alphabetic));
        let is_source = match &word.collect::<Vec<_>>().to_ascii_lowercase()[..] {
            b"include" => true,
            b"incbin" => false,
            _ => return None,
        };
        let name = match text.find(|byte| !matches!(byte, b' ' | b'\t'))? {
            b'"' => text
                .take_while(|byte| !matches!(byte, b'"' | b'\n'))
                .collect(),
            sign @ (b'\\' | b'$') => [sign]
                .into_iter()
                .chain(text.take_while(u8::is_ascii_alphanumeric))
                .collect(),
            _ => return None,
        };
        Some(Self { name, is_source })
    }
}

/// Those in the module block at `body`.
pub(super) fn inclusions(window: &Window, body: Range<u64>) -> Vec<Inclusion> {
    let (table, mut found) = (&LEADS[..], Vec::new());
    for start in body.clone().step_by(CHUNK as usize) {
        let Some(bytes) = window.read(start, (CHUNK + OVERLAP).min(body.end - start)) else {
            break;
        };
        for (at, &[low, high, ..]) in bytes.as_chunks::<4>().0.iter().enumerate() {
            let leads = table[usize::from(u16::from_le_bytes([low, high]))];
            if leads == 0 {
                continue;
            }
            let leads = (0..32).rev().filter(|lead| leads >> lead & 1 == 1);
            let places = leads.filter_map(|lead| (32 * at as u64).checked_sub(lead));
            for place in places.filter(|&place| place < 8 * CHUNK) {
                let mut bits = Bits::at(&bytes, place);
                // A byte outside ASCII has its sign extended.
                let letters = std::iter::from_fn(|| Some(bits.vbr(6)? as u8));
                found.extend(Inclusion::read(letters));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::Source;

    #[test]
    fn a_directive_is_found_once_at_any_bit_and_across_chunks() {
        let letters = br#".IncBin "a b.bin", 4"#.iter();
        let text: Vec<_> = letters
            .flat_map(|&letter| (0..12).map(move |at| bits(letter) >> at & 1))
            .collect();
        let edge = 8 * CHUNK as usize;
        for start in (0..40).chain([edge - 100, edge - 1, edge]) {
            let mut bytes = vec![0; start / 8 + 64];
            for (at, bit) in (start..).zip(&text) {
                bytes[at / 8] |= (bit << (at % 8)) as u8;
            }
            let source = Source::bytes(bytes);
            let found = inclusions(&Window::whole(&source).unwrap(), 0..source.len());
            let names: Vec<_> = found.iter().map(|found| &found.name).collect();
            assert_eq!(names, ["a b.bin"], "{start}");
        }
    }

    #[test]
    fn only_directives_name_files() {
        let text = b".include\t\"a.s\"\n.included \"b\"\ncall x.incbin\n.incbin \\file, 1";
        let found: Vec<_> = Inclusion::all_in(text)
            .map(|found| (found.name, found.is_source))
            .collect();
        assert_eq!(found, [("a.s".into(), true), ("\\file".into(), false)]);
    }
}
