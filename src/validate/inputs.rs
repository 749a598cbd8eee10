//! How much of a profile names functions that a link's inputs define.

use std::ops::Range;
use std::path::Path;

use foldhash::HashSet;

use super::Share;
use crate::formats::{self, FileKind, Source, library};
use crate::profile::{Name, Profile, guid};

/// Calls `each` with every object that a file holds. A shared library's code is not the link's,
/// and a thin archive's members are inputs of their own.
pub fn objects(path: &Path, kind: FileKind, mut each: impl FnMut(&Source, Range<u64>)) {
    use FileKind::{Archive, Bitcode, CoffObject, ElfObject};
    if !matches!(kind, Archive | Bitcode | CoffObject | ElfObject) {
        return;
    }
    let Ok(source) = Source::open(path) else {
        return;
    };
    if kind == Archive {
        for member in library::members(&source) {
            each(&source, member.data);
        }
    } else {
        each(&source, 0..source.len());
    }
}

/// Ticks off a profile's functions as their definitions turn up.
pub struct Matcher<'a> {
    profile: &'a Profile,
    /// The functions not yet seen: by name, or by GUID if that is all the profile has.
    names: HashSet<&'a [u8]>,
    guids: HashSet<u64>,
}

impl<'a> Matcher<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let all = profile.functions().map(|function| function.name());
        let (names, guids) = match profile.has_md5_names() {
            true => (HashSet::default(), all.map(Name::guid).collect()),
            false => (all.map(Name::as_bytes).collect(), HashSet::default()),
        };
        Self {
            profile,
            names,
            guids,
        }
    }

    pub fn scan(&mut self, source: &Source, object: Range<u64>) {
        if self.names.is_empty() && self.guids.is_empty() {
            return;
        }
        formats::defined_functions(source, object, |symbol| {
            self.tick(symbol);
            // Which of the two LLVM looks up depends on an attribute that symbols do not show.
            if let Some(dot) = memchr::memchr(b'.', symbol) {
                self.tick(&symbol[..dot]);
                self.tick(self.profile.canonical_name(symbol));
            }
        });
    }

    fn tick(&mut self, name: &[u8]) {
        match self.profile.has_md5_names() {
            true => self.guids.remove(&guid(name)),
            false => self.names.remove(name),
        };
    }

    pub fn matched(&self) -> Share {
        let (mut names, mut samples) = (HashSet::default(), 0u64);
        for function in self.profile.functions() {
            let name = function.name();
            let is_unseen = match self.profile.has_md5_names() {
                true => self.guids.contains(&name.guid()),
                false => self.names.contains(name.as_bytes()),
            };
            if !is_unseen {
                names.insert(name);
                samples = samples.saturating_add(function.total());
            }
        }
        let functions = names.len();
        Share { functions, samples }
    }
}
