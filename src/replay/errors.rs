//! A failed link's errors, in a form that can be compared with another's.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use bstr::BString;
use regex::bytes::Regex;

use super::{Spellings, gist};
use crate::command::Kind;
use crate::linker::messages::{self, Message};
use crate::text::{Text, printable};

/// Names that GCC's LTO, LLVM's and the linkers themselves make up for one run, with their folders.
static TEMPORARY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)[^\s'`(]*\b(?:cc[[:alnum:]]{6}\.|lto-llvm-[[:xdigit:]]{6})|\.tmp[[:xdigit:]]{6,7}\b|\.mold-[[:alnum:]]{6}";
    Regex::new(pattern).expect("the pattern is valid")
});

pub struct Errors {
    kind: Kind,
    errors: Vec<Error>,
    /// The linker stopped at its limit, so its threads chose which errors it printed.
    cut_short: bool,
}

struct Error {
    /// With the original's paths.
    shown: Message,
    common: Message,
}

impl Errors {
    /// Reads the log of a link by a linker of `kind`. `root` is the folder of a replay, and None
    /// for the original link.
    pub fn read(log: &[u8], kind: Kind, spellings: &Spellings, root: Option<&Path>) -> Self {
        let mut found = messages::complaints(kind, log);
        let before = found.len();
        found.retain(|error| !error.headline.starts_with(b"too many errors emitted"));
        let cut_short = found.len() < before;
        let common = |line: &BString| {
            let line = spellings.mapped_back(line, root.unwrap_or(Path::new("")));
            let line = spellings.common(&line, Path::new(""));
            BString::from(TEMPORARY.replace_all(&line, &b"*"[..]).as_ref())
        };
        let shown = |line: &BString| {
            root.map_or_else(|| line.clone(), |root| spellings.mapped_back(line, root))
        };
        let error = |message: &Message| {
            let mut common = map_lines(&apart_from_rewriting(message), common);
            // Threads choose which few of many references are named, and in what order.
            if common
                .details
                .iter()
                .any(|line| line.ends_with(b"more times"))
            {
                common.details.retain(|line| line.ends_with(b"more times"));
            }
            common.details.sort();
            Error {
                shown: map_lines(message, shown),
                common,
            }
        };
        Self {
            kind,
            errors: found.iter().map(error).collect(),
            cut_short,
        }
    }

    /// In the log's order, with the original's paths.
    pub fn headlines(&self) -> Vec<Text> {
        self.errors
            .iter()
            .map(|error| error.shown.headline.clone().into())
            .collect()
    }

    /// How a replay's errors differ from these. Versions of a linker agree on headlines only, and
    /// different linkers only on the gist.
    pub fn differences(&self, replay: &Self, same_version: bool) -> Vec<String> {
        let same_linker = self.kind == replay.kind || self.kind.is_lld() && replay.kind.is_lld();
        let headline = |error: &Error| match same_linker {
            true => Some(error.common.headline.clone()),
            false => gist::of(&error.common.headline),
        };
        let (lost, new) = (
            self.lacking_in(replay, headline),
            replay.lacking_in(self, headline),
        );
        if self.cut_short && replay.cut_short {
            let shape = |error: &Error| Some(gist::shape(&error.common.headline));
            if self.lacking_in(replay, shape).is_empty()
                || replay.lacking_in(self, shape).is_empty()
            {
                return Vec::new();
            }
        }
        let line = |side: &str, error: &Error| {
            format!("only {side} said: {}", printable(&error.shown.headline))
        };
        let mut differences: Vec<_> = lost
            .iter()
            .map(|error| line("the original", error))
            .collect();
        differences.extend(new.iter().map(|error| line("the replay", error)));
        if differences.is_empty() && same_linker && same_version {
            let whole = |error: &Error| Some(error.common.clone());
            let lines = |side: &str, error: &Error| {
                format!(
                    "{} {}",
                    line(side, error),
                    printable(&bstr::join(" ", &error.shown.details))
                )
            };
            differences.extend(
                self.lacking_in(replay, whole)
                    .iter()
                    .map(|error| lines("the original", error)),
            );
            differences.extend(
                replay
                    .lacking_in(self, whole)
                    .iter()
                    .map(|error| lines("the replay", error)),
            );
        }
        differences
    }

    /// One of our errors for each key that `other` does not have.
    fn lacking_in<K: Ord>(&self, other: &Self, key: impl Fn(&Error) -> Option<K>) -> Vec<&Error> {
        let mut seen: BTreeSet<K> = other.errors.iter().filter_map(&key).collect();
        self.errors
            .iter()
            .filter(|error| key(error).is_some_and(|key| seen.insert(key)))
            .collect()
    }
}

/// Leaves out what differs because a script's names were rewritten: the quoted line, the column,
/// and whether a file that is not there was opened or searched for.
fn apart_from_rewriting(message: &Message) -> Message {
    static COLUMN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)(:\d+):\d+: ").expect("the pattern is valid"));
    let mut message = message.clone();
    if let [.., _, caret] = &message.details[..]
        && caret
            .strip_prefix(b">>>")
            .is_some_and(|rest| rest.trim_ascii() == b"^")
    {
        message.details.truncate(message.details.len() - 2);
    }
    message.headline = match gist::absent_file(&message.headline) {
        Some(name) => [b"cannot open ", name, b": No such file"].concat().into(),
        None => COLUMN
            .replace(&message.headline, &b"$1: "[..])
            .as_ref()
            .into(),
    };
    message
}

fn map_lines(message: &Message, change: impl Fn(&BString) -> BString) -> Message {
    Message {
        headline: change(&message.headline),
        details: message.details.iter().map(change).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differences(
        original: (Kind, &str),
        replay: (Kind, &str),
        same_version: bool,
    ) -> Vec<String> {
        let read = |(kind, log): (Kind, &str)| {
            Errors::read(log.as_bytes(), kind, &Spellings::default(), None)
        };
        read(original).differences(&read(replay), same_version)
    }

    fn lld(original: &str, replay: &str, same_version: bool) -> Vec<String> {
        differences((Kind::Lld, original), (Kind::Lld, replay), same_version)
    }

    #[test]
    fn order_names_and_warnings_are_no_differences() {
        let original = "ld.lld: error: a\n>>> x\n>>> y\nld.lld: warning: w\n>>> z\nld.lld: error: /tmp/ccAb12Cd.ltrans0.o: b";
        let replay = "rust-lld: error: .linkrepro/tmp/ccZZ99yy.ltrans0.o: b\nrust-lld: error: a\n>>> y\n>>> x";
        assert_eq!(lld(original, replay, true), [""; 0]);
    }

    #[test]
    fn details_count_only_within_a_version() {
        let (original, replay) = ("ld.lld: error: a\n>>> x", "ld.lld: error: a\n>>> y");
        assert_eq!(lld(original, replay, false), [""; 0]);
        assert_eq!(
            lld(original, replay, true),
            [
                "only the original said: a >>> x",
                "only the replay said: a >>> y"
            ]
        );
    }

    #[test]
    fn logs_that_stop_at_the_limit_need_only_the_same_sort_of_error() {
        let log = |error| {
            format!("ld.lld: error: {error}\nld.lld: error: too many errors emitted, stopping now")
        };
        assert!(
            lld(
                &log("undefined symbol: a"),
                &log("undefined symbol: b"),
                true
            )
            .is_empty()
        );
        assert!(
            !lld(
                &log("undefined symbol: a"),
                &log("duplicate symbol: a"),
                true
            )
            .is_empty()
        );
    }

    #[test]
    fn link_exe_and_lld_link_agree_on_the_gist() {
        let original = "a.obj : error LNK2019: unresolved external symbol __imp_f referenced in function main\r\n\
            a.obj : error LNK2001: unresolved external symbol \"int g\" (?g@@3HA)\r\n\
            a.exe : fatal error LNK1120: 2 unresolved externals\r\n";
        let replay = "lld-link: error: undefined symbol: int g\nlld-link: error: undefined symbol: __declspec(dllimport) f";
        let compare =
            |replay| differences((Kind::MsvcLink, original), (Kind::LldLink, replay), false);
        assert_eq!(compare(replay), [""; 0]);
        assert_eq!(compare("lld-link: error: undefined symbol: int g").len(), 1);
    }
}
