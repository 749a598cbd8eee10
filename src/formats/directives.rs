//! The linker options that a COFF object carries as text.

use std::borrow::Cow;
use std::ops::Range;

use bstr::{BString, ByteSlice};

use super::table::Table;
use super::{Patch, words};

/// The directives whose value is a library.
const LIBRARY_OPTIONS: [&[u8]; 3] = [b"defaultlib", b"nodefaultlib", b"disallowlib"];

/// How much of an object's directives is kept whatever they say.
const MOST_KEPT: usize = 1 << 20;

/// A text in pieces that end between words, with their offsets.
pub(super) fn pieces<'a>(text: &'a Table) -> impl Iterator<Item = (u64, Cow<'a, [u8]>)> {
    text.pieces(|piece| words(piece).last().map_or(0, |(span, _)| span.start))
}

/// Adds `text` to `all`, or only the words about default libraries once that is long.
pub fn gather(all: &mut BString, text: &[u8]) {
    let matters = |text: &[u8]| text.to_ascii_lowercase().contains_str("defaultlib");
    if all.len() + text.len() <= MOST_KEPT {
        all.extend(text);
    } else if matters(text) {
        for (span, _) in words(text).filter(|(_, word)| matters(word)) {
            all.extend([b" ", &text[span], b" "].concat());
        }
    }
}

/// As [`rename`], for a text of any length.
pub(super) fn rename_all(text: &Table, offset: u64, old: &[u8], new: &[u8]) -> Option<Vec<Patch>> {
    let mut patches = Vec::new();
    for (at, piece) in pieces(text) {
        patches.extend(rename(&piece, offset + at, old, new)?);
    }
    Some(patches)
}

/// Patches that make each directive that names the library `old` name `new`, where `text` starts
/// at `offset`. None if one does not fit.
pub fn rename(text: &[u8], offset: u64, old: &[u8], new: &[u8]) -> Option<Vec<Patch>> {
    let mut patches = Vec::new();
    let mut at = if text.starts_with(b"\xef\xbb\xbf") {
        3
    } else {
        0
    };
    while let Some((span, word)) = next_word(text, at) {
        at = span.end;
        let Some(([sign @ (b'/' | b'-'), option @ ..], value)) = word.split_once_str(":") else {
            continue;
        };
        if value != old
            || !LIBRARY_OPTIONS
                .iter()
                .any(|o| o.eq_ignore_ascii_case(option))
        {
            continue;
        }
        if new.find_byteset(b"\"\0\r\n").is_some() || new.ends_with(b"\\") {
            return None;
        }
        let spell = |quote: &[u8]| [&[*sign], option, b":", quote, new, quote].concat();
        let quoted = spell(b"\"");
        let keeps_quotes = text[span.clone()].contains(&b'"') && quoted.len() <= span.len();
        let needs_quotes = new.find_byteset(b" \t").is_some();
        let mut bytes = if keeps_quotes || needs_quotes {
            quoted
        } else {
            spell(b"")
        };
        if bytes.len() > span.len() {
            return None;
        }
        bytes.resize(span.len(), b' ');
        let offset = offset + span.start as u64;
        patches.push(Patch { offset, bytes });
    }
    Some(patches)
}

fn words(text: &[u8]) -> impl Iterator<Item = (Range<usize>, Vec<u8>)> {
    std::iter::successors(next_word(text, 0), |(span, _)| next_word(text, span.end))
}

/// The first word from `at` on by Windows's rules: where it stands, and what it means.
fn next_word(text: &[u8], at: usize) -> Option<(Range<usize>, Vec<u8>)> {
    let start = at + text[at..].find_not_byteset(words::SPACE)?;
    let (mut rest, mut word) = (&text[start..], Vec::new());
    words::finish(&mut rest, &mut word);
    Some((start..text.len() - rest.len(), word))
}
