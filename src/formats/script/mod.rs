//! The names of files in GNU linker scripts. A script with errors gives the names that it can.

mod glob;
mod lexer;
mod mri;
mod parser;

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
    /// A file, a glob or `archive:member` that selects input sections. Never a lone `*`.
    FilePattern,
}

/// The script with each span replaced by a name, and every line where it was. None if a name
/// cannot be written in a script, or spans overlap.
pub fn rewrite(text: &[u8], edits: &[(Range<usize>, BString)]) -> Option<Vec<u8>> {
    let mut edits: Vec<_> = edits.iter().collect();
    edits.sort_by_key(|(span, _)| span.start);
    let (mut out, mut done) = (Vec::with_capacity(text.len()), 0);
    for (span, new) in edits {
        let old = text.get(span.clone())?;
        out.extend(text.get(done..span.start)?);
        out.extend(spell(old, new)?);
        out.extend(old.iter().filter(|byte| **byte == b'\n'));
        done = span.end;
    }
    out.extend(&text[done..]);
    Some(out)
}

fn spell(old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    // In quotes, `-lx` is a file to GNU ld and a glob is plain text to lld.
    let is_glob = |name: &[u8]| name.find_byteset(b"*?[").is_some();
    let stays_bare = !old.starts_with(b"\"")
        && (is_glob(old) && is_glob(new) || old.starts_with(b"-l") && new.starts_with(b"-l"));
    if stays_bare && lexer::is_word(new) {
        return Some(new.to_vec());
    }
    let loses_meaning = stays_bare && (new.starts_with(b"-l") || new.find_byteset(b"*?").is_some());
    let writable = !loses_meaning && new.find_byteset(b"\"\n\0").is_none();
    writable.then(|| [b"\"", new, b"\""].concat())
}
