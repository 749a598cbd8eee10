//! Reading a linker's log.

mod frames;

use bstr::{BString, ByteSlice};

use crate::command::Kind;
use crate::paths::leaf;
pub use frames::{crash_frames, crash_places};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Message {
    pub headline: BString,
    /// The lines that say where, such as lld's `>>> referenced by …`.
    pub details: Vec<BString>,
}

const ERRORS: &[&str] = &["error: ", "fatal error: ", "fatal: "];
const ASIDES: &[&str] = &[
    "warning: ",
    "Warning: ",
    "note: ",
    "NOTE: ",
    "remark: ",
    "info: ",
];
/// What makes a line an error even with no program's name before it.
const MARKS: &[&str] = &[
    ": error: ",
    ": error LNK",
    ": fatal error LNK",
    ": undefined reference to ",
    ": more undefined references to ",
    ": multiple definition of ",
    ": relocation truncated to fit",
    ": additional relocation overflows",
    ": dangerous relocation",
    "' referenced in section `",
    "internal error in ",
    "LLVM ERROR: ",
    ": Assertion `",
];
/// Parts of the names of linkers.
const LINKERS: &[&str] = &["ld", "lld", "gold", "mold", "wild", "eld", "link"];

/// A linker's errors, in order, without the program's name.
pub fn errors_of(kind: Kind, log: &[u8]) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    // Whether further lines belong to the last error.
    let mut open = false;
    let mut place: Option<&[u8]> = None;
    for line in log.lines().map(<[u8]>::trim_ascii_end) {
        let (program, text) = split_program(line);
        let labelled = ERRORS
            .iter()
            .find_map(|label| text.strip_prefix(label.as_bytes()));
        let continues = line.starts_with(b">>>")
            || line.first().is_some_and(u8::is_ascii_whitespace)
            || text.ends_with(b": previous definition here");
        if continues {
            let last = messages.last_mut().filter(|_| open);
            last.into_iter()
                .for_each(|last| last.details.push(text.into()));
            continue;
        }
        if labelled.is_none() && names_a_function(text) {
            place = Some(text);
            continue;
        }
        let by_gnu_ld = program.is_some() && kind == Kind::Bfd;
        let marked = MARKS.iter().any(|mark| text.contains_str(mark));
        open = labelled.is_some() || !is_aside(text) && (by_gnu_ld || marked || place.is_some());
        let details = place.take().map(BString::from).into_iter().collect();
        if open {
            messages.push(Message {
                headline: labelled.unwrap_or(text).into(),
                details,
            });
        }
    }
    messages.iter_mut().for_each(put_reason_first);
    messages
}

/// GNU ld names the function on a line of its own, before the error.
pub fn names_a_function(line: &[u8]) -> bool {
    line.ends_with(b"':") && line.contains_str("n function `")
}

/// The errors in a log, or its plain lines if it has none that we know.
pub fn complaints(kind: Kind, log: &[u8]) -> Vec<Message> {
    let errors = errors_of(kind, log);
    match errors.is_empty() {
        true => plain_lines(log),
        false => errors,
    }
}

/// mold starts with a script's line, and gives the reason below it, after a caret.
fn put_reason_first(message: &mut Message) {
    let last = message.details.last().map(|line| line.trim_ascii_start());
    let reason = last.and_then(|line| line.strip_prefix(b"^ "));
    if let Some((reason, (place, _))) = reason.zip(message.headline.split_once_str(": ")) {
        message.headline = [place, b": ", reason].concat().into();
        message.details.clear();
    }
}

/// The lines that are no warning or note, without the program's name: all that there is to go by
/// when a link fails and [`errors_of`] finds none.
pub fn plain_lines(log: &[u8]) -> Vec<Message> {
    let lines = log.lines().map(|line| split_program(line.trim_ascii()).1);
    let lines =
        lines.filter(|text| !text.is_empty() && !is_aside(text) && !text.starts_with(b">>>"));
    lines
        .map(|text| Message {
            headline: text.into(),
            details: Vec::new(),
        })
        .collect()
}

/// Whether a label such as `warning:` starts the text, or follows a place in it.
fn is_aside(text: &[u8]) -> bool {
    let starts = text.find_iter(": ").map(|colon| colon + 2).chain([0]);
    starts.map(|start| &text[start..]).any(|rest| {
        rest.starts_with(b"warning LNK")
            || ASIDES
                .iter()
                .any(|label| rest.starts_with(label.as_bytes()))
    })
}

/// Takes `PROGRAM:` off the start of a line.
fn split_program(line: &[u8]) -> (Option<&[u8]>, &[u8]) {
    let drive = if matches!(line, [_, b':', b'/' | b'\\', ..]) {
        2
    } else {
        0
    };
    let Some(colon) = line[drive..].find_byte(b':') else {
        return (None, line);
    };
    let (path, rest) = (
        &line[..drive + colon],
        line[drive + colon + 1..].trim_ascii_start(),
    );
    let name = leaf(path);
    let labelled = ERRORS
        .iter()
        .chain(ASIDES)
        .any(|label| rest.starts_with(label.as_bytes()));
    let is_source = [
        ".o", ".obj", ".a", ".c", ".cc", ".cpp", ".s", ".S", ".rs", ".ld",
    ];
    let is_source = is_source
        .iter()
        .any(|extension| name.ends_with_str(extension));
    let is_linker = name_parts(name).any(|part| LINKERS.iter().any(|name| name.as_bytes() == part));
    let is_place = is_source || name.find_byteset("( ").is_some();
    if !is_place
        && (is_linker || labelled)
        && !ASIDES
            .iter()
            .chain(ERRORS)
            .any(|label| line.starts_with_str(label))
    {
        (Some(name), rest)
    } else {
        (None, line)
    }
}

fn name_parts(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.split(|byte| !byte.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests;
