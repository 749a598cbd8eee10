//! What a common error says, whichever linker words it.

use std::sync::LazyLock;

use bstr::{BString, ByteSlice};
use regex::bytes::Regex;

const ABSENT: &str = "absent";
/// Lines that only sum up others.
const SUMMARY: &str = "summary";

/// Each sort of error, with a pattern whose first group that takes part is its subject.
const PATTERNS: &[(&str, &str)] = &[
    (
        SUMMARY,
        r"error LNK(?:1120|1169):|more undefined references to|^final link failed",
    ),
    (
        "undefined",
        r"undefined (?:hidden |protected )?symbol: (?:__declspec\(dllimport\) )?(.+)",
    ),
    ("undefined", r"undefined reference to [`'](.+)'"),
    (
        "undefined",
        r#"unresolved external symbol (?:"(?:__declspec\(dllimport\) )?([^"]+)"|(?:__imp_)?(\S+))"#,
    ),
    ("duplicate", r"duplicate symbol: (?:.*: )?(.+)"),
    ("duplicate", r"multiple definition of [`']([^']+)'"),
    ("duplicate", r#"error LNK2005: (?:"([^"]+)"|(\S+))"#),
    (
        "output",
        r"(?:cannot|could not|failed to) open (?:output|map) file",
    ),
    (
        ABSENT,
        r"(?:unable to find library|library not found:|cannot find) (?:-l)?([^\s:]+)(?:$|: No such file)",
    ),
    (ABSENT, r":\d+: unable to find (.+)"),
    (ABSENT, r"cannot find (.+) inside "),
    (
        ABSENT,
        r"unable to find library from dependent library specifier: (.+)",
    ),
    (
        ABSENT,
        r"could not get the buffer for .+?: '(.+)': (?i:no such file)",
    ),
    (
        ABSENT,
        r"\((.+)\): error opening thin archive member: No such file",
    ),
    (
        ABSENT,
        r"(?:cannot find (?:linker|version) script|error LNK(?:1181|1104): cannot open (?:input )?file) '?([^']+)",
    ),
    (
        ABSENT,
        r"(?:cannot open|could not open) (?:linker script file )?'?(.+?)'?: (?i:no such file)",
    ),
];

static COMPILED: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
    let compile = |pattern| Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid");
    PATTERNS
        .iter()
        .map(|&(sort, pattern)| (sort, compile(pattern)))
        .collect()
});

fn read(headline: &[u8]) -> Option<(&'static str, &[u8])> {
    COMPILED.iter().find_map(|(sort, pattern)| {
        let subject = pattern.captures(headline)?.iter().skip(1).flatten().next();
        Some((
            *sort,
            subject.map_or(&b""[..], |subject| subject.as_bytes()),
        ))
    })
}

/// The sort of error and its subject, or the headline itself. None for a summary.
pub fn of(headline: &[u8]) -> Option<BString> {
    match read(headline) {
        Some((SUMMARY, _)) => None,
        Some((sort, subject)) => Some([sort.as_bytes(), b" ", subject].concat().into()),
        None => Some(headline.into()),
    }
}

/// The sort of error alone: for one that we don't know, its first plain words.
pub fn shape(headline: &[u8]) -> BString {
    let plain = headline
        .split_str(" ")
        .filter(|word| word.iter().all(u8::is_ascii_lowercase));
    match read(headline) {
        Some((sort, _)) => sort.into(),
        None => bstr::join(" ", plain.take(3)).into(),
    }
}

/// The file or library that an error says is not there.
pub fn absent_file(headline: &[u8]) -> Option<&[u8]> {
    read(headline)
        .filter(|(sort, _)| *sort == ABSENT)
        .map(|(_, name)| name)
}
