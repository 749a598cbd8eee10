//! Reading words as options, by a linker's tables and its rules for spelling them.

use std::iter::Peekable;

use bstr::{BString, ByteSlice};

use super::table::{Row, Takes};
use super::{Arg, Kind, Role, tables};

type Rest = Peekable<std::vec::IntoIter<BString>>;

/// Words, with response files already expanded, as arguments.
pub fn classify(kind: Kind, words: Vec<BString>) -> Vec<Arg> {
    let mut args = Vec::with_capacity(words.len());
    let mut rest = words.into_iter().peekable();
    while let Some(word) = rest.next() {
        match (kind, &word[..]) {
            (_, b"") if kind.is_lld() || kind.is_coff() => {}
            (Kind::LldLink | Kind::MsvcLink, _) => args.push(microsoft(kind, word)),
            (Kind::Bfd, b"--") => args.extend([word].into_iter().chain(&mut rest).map(other)),
            (Kind::Gold, b"--") => {
                args.push(other(word));
                args.extend(rest.by_ref().map(input));
            }
            (_, [b'-', _, ..]) => args.push(gnu(kind, word, &mut rest)),
            (Kind::LldMingw, [.., b'.', b'd' | b'D', b'e' | b'E', b'f' | b'F']) => {
                args.push(input(word).with_role(Role::Def));
            }
            _ => args.push(input(word)),
        }
    }
    args
}

/// One word as lld-link reads it, on its command line or in a `.drectve` section.
pub fn coff_option(word: &[u8]) -> Arg {
    microsoft(Kind::LldLink, word.into())
}

fn input(word: BString) -> Arg {
    Arg::joined(Role::Input, "", word)
}

fn other(word: BString) -> Arg {
    Arg::joined(Role::Other, word, "")
}

fn lookup(kind: Kind, name: &[u8]) -> Option<&'static Row> {
    tables::of(kind).iter().find_map(|table| table.get(name))
}

/// An option that a word starts with.
struct Found {
    row: &'static Row,
    /// Where a joined value starts.
    value: Option<usize>,
}

impl Found {
    fn new(row: &'static Row, value: Option<usize>) -> Option<Self> {
        let fits = match row.takes {
            Takes::Flag | Takes::Separate => value.is_none(),
            Takes::Joined => value.is_some(),
            Takes::Value | Takes::Optional => true,
        };
        fits.then_some(Self { row, value })
    }

    fn is_complete(&self) -> bool {
        self.value.is_some() || !matches!(self.row.takes, Takes::Value | Takes::Separate)
    }

    fn in_one_word(&self, word: BString) -> Arg {
        let start = self.value.unwrap_or(word.len());
        self.row.apply(input(word).skip(start))
    }
}

/// A word's part before `sign`, and where the part after it starts.
fn cut(word: &[u8], sign: u8) -> (&[u8], Option<usize>) {
    match word.find_byte(sign) {
        Some(at) => (&word[..at], Some(at + 1)),
        None => (word, None),
    }
}

fn microsoft(kind: Kind, word: BString) -> Arg {
    let (dashes, sign) = match &word[..] {
        [b'-', b'-', ..] => (0, b'='),
        [b'-' | b'/', b'?', _, ..] => (2, b':'),
        [b'-' | b'/', _, ..] => (1, b':'),
        _ => return input(word),
    };
    let (option, value) = cut(&word, sign);
    let name = option[dashes..].to_ascii_lowercase();
    if let Some(found) = lookup(kind, &name).and_then(|row| Found::new(row, value)) {
        return found.in_one_word(word);
    }
    // lld-link takes any unknown `/x` for a file. link.exe meets such paths only under wine.
    if word[0] == b'/' && (kind == Kind::LldLink || name.contains(&b'/')) {
        return input(word);
    }
    other(word).with_role(Role::Unknown)
}

fn gnu(kind: Kind, word: BString, rest: &mut Rest) -> Arg {
    let is_number = |next: &BString| next.first().is_some_and(u8::is_ascii_digit);
    if kind == Kind::Bfd && word == "-G" && !rest.peek().is_some_and(is_number) {
        return other(word).with_role(Role::Shared);
    }
    let Some(found) = find(kind, &word) else {
        return other(word).with_role(Role::Unknown);
    };
    if found.is_complete() {
        return found.in_one_word(word);
    }
    match rest.next() {
        Some(value) => found.row.apply(Arg {
            lead: Some(word),
            ..input(value)
        }),
        None => other(word),
    }
}

/// The option in a GNU-style word, which is a dash and at least one more byte.
fn find(kind: Kind, word: &[u8]) -> Option<Found> {
    if word.starts_with(b"--") {
        return long(kind, word, 2);
    }
    // GNU ld picks these two out before it looks at long options.
    if kind == Kind::Bfd && matches!(word[1], b'l' | b'm') {
        return short(kind, word);
    }
    long(kind, word, 1).or_else(|| short(kind, word))
}

fn long(kind: Kind, word: &[u8], dashes: usize) -> Option<Found> {
    let (option, value) = cut(word, b'=');
    let name = &option[dashes..];
    if name.len() < 2 || name[0] == b'-' {
        return None;
    }
    let row = lookup(kind, name)
        .or_else(|| lookup(kind, option))
        .or_else(|| (kind == Kind::Bfd).then(|| abbreviated(name, dashes))?)?;
    Found::new(row, value)
}

/// The one option of GNU ld that starts with `prefix`.
fn abbreviated(prefix: &[u8], dashes: usize) -> Option<&'static Row> {
    // Spares `-L/usr/lib` a search of the whole table.
    if prefix.find_byteset("/.\\").is_some() {
        return None;
    }
    // The emulation's own options come second, and never hide a one-letter option's value.
    let tables = tables::of(Kind::Bfd).iter();
    for table in tables.take(if dashes == 2 { usize::MAX } else { 1 }) {
        let mut fitting = table.options().filter_map(|(name, row)| {
            let name = name
                .strip_prefix(b"--")
                .filter(|_| dashes == 2)
                .unwrap_or(name);
            name.starts_with(prefix).then_some(row)
        });
        if let Some(row) = fitting.next() {
            return fitting.next().is_none().then_some(row);
        }
    }
    None
}

/// A one-letter option, or for GNU ld and gold a group of them such as `-sx`.
fn short(kind: Kind, word: &[u8]) -> Option<Found> {
    let mut chosen = None;
    for at in 1..word.len() {
        let row = lookup(kind, &word[at..=at])?;
        let more = at + 1 < word.len();
        if row.takes != Takes::Flag {
            // Only gold lets a group end in an option with a value.
            return Found::new(row, more.then_some(at + 1))
                .filter(|_| at == 1 || kind == Kind::Gold);
        } else if more && !matches!(kind, Kind::Bfd | Kind::Gold) {
            return None;
        } else if chosen.is_none()
            || !matches!(
                row.apply(other("".into())).role,
                Role::Other | Role::Version
            )
        {
            chosen = Some(row);
        }
    }
    Found::new(chosen?, None)
}

/// An option that was typed apart from its value, spelled so that the value can follow at once.
pub fn joinable(kind: Kind, option: &[u8]) -> Option<BString> {
    let [b'-', _, ..] = option else {
        return None;
    };
    let dashes = if option.starts_with(b"--") { 2 } else { 1 };
    let sign = if long(kind, option, dashes).is_some() {
        "="
    } else {
        ""
    };
    let found = find(kind, option)?;
    (found.row.takes == Takes::Value).then(|| [option, sign.as_bytes()].concat().into())
}
