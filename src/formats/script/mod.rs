//! The names of files in GNU linker scripts. A script with errors gives the names that it can.

mod glob;
mod lexer;
mod mri;
mod parser;

use std::collections::HashMap;
use std::ops::Range;

use bstr::{BString, ByteSlice};

pub use glob::matches;
pub use mri::parse_mri;
pub use parser::parse;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub usage: Usage,
    /// Without quotes.
    pub text: BString,
    /// Where it stands, with its quotes.
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// In `INPUT`, `GROUP`, `AS_NEEDED`, `STARTUP` or MRI's `LOAD`. It may be `-lx`.
    Input,
    Include,
    SearchDir,
    Output,
    /// No file, but the format of the inputs after it.
    Target,
    /// A file, a glob or `archive:member` that selects input sections. Never a lone `*`.
    FilePattern,
}

/// The script with each span replaced by a name, and every line where it was. None if a name
/// cannot be written in a script, or spans overlap.
pub fn rewrite(text: &[u8], edits: &[(Range<usize>, BString)]) -> Option<Vec<u8>> {
    let mut edits: Vec<_> = edits.iter().collect();
    edits.sort_by_key(|(span, _)| span.start);
    let mri = parse_mri(text).into_iter();
    let mut mri: HashMap<_, _> = mri.map(|name| (name.span, name.usage)).collect();
    // A line of an `INPUT` list may look like an MRI command.
    for name in parse(text).iter().filter(|name| name.usage == Usage::Input) {
        mri.remove(&name.span);
    }
    let (mut out, mut done) = (Vec::with_capacity(text.len()), 0);
    for (span, new) in edits {
        let old = text.get(span.clone())?;
        let quotes = quotes(old, new, text.get(span.end), mri.get(span));
        out.extend(text.get(done..span.start)?);
        if quotes != Quotes::Safe && lexer::is_word(new) {
            out.extend(new.iter());
        } else if quotes != Quotes::Wrong && new.find_byteset(b"\"\n\0").is_none() {
            out.extend([b"\"", &new[..], b"\""].concat());
        } else {
            return None;
        }
        out.extend(old.iter().filter(|byte| **byte == b'\n'));
        done = span.end;
    }
    out.extend(&text[done..]);
    Some(out)
}

/// What quotes around a new name would do.
#[derive(PartialEq)]
enum Quotes {
    Safe,
    /// Change the meaning for some linkers or some files.
    Doubtful,
    Wrong,
}

/// `next` is the byte after the old name, and `in_mri` its usage if this may be an MRI script.
fn quotes(old: &[u8], new: &[u8], next: Option<&u8>, in_mri: Option<&Usage>) -> Quotes {
    let both = |test: fn(&[u8]) -> bool| test(old) && test(new);
    if old.starts_with(b"\"") {
        Quotes::Safe
    // In quotes, `-lx` is a file to GNU ld, a glob is plain text to lld, and MRI's syntax has none.
    } else if both(|name| name.starts_with(b"-l") || name.find_byteset(b"*?").is_some())
        || in_mri.is_some_and(|usage| *usage != Usage::Include)
    {
        Quotes::Wrong
    // GNU ld takes a comma after a bare name for a part of it, and a replay must fail as it did.
    } else if both(|name| name.contains(&b'[')) || in_mri.is_some() || next == Some(&b',') {
        Quotes::Doubtful
    } else {
        Quotes::Safe
    }
}
