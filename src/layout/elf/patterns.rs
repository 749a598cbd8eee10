//! File patterns in `SECTIONS` match paths as spelled, so they must follow where spellings change.

use std::ops::Range;

use bstr::{BString, ByteSlice};

use super::spell::Mapped;
use crate::archive::manifest::Warning;
use crate::discover::elf::{Names, Usage};
use crate::formats::script;
use crate::layout::tree::Tree;

/// The new text for each pattern that would match other files in the replay, by script and span.
pub fn rewrite(
    tree: &mut Tree,
    names: &Names,
    mapped: &[Mapped],
) -> Vec<(usize, Range<usize>, BString)> {
    let linked = names.mentions.iter().zip(mapped);
    let linked = linked.filter(|(mention, _)| matches!(mention.usage, Usage::Linked | Usage::Raw));
    let paths: Vec<_> = linked
        .map(|(mention, mapped)| (&mention.route.spelled, &mapped.path))
        .collect();
    let moved: Vec<_> = paths
        .iter()
        .filter(|(original, replay)| original != replay)
        .collect();

    let mut edits = Vec::new();
    for (file, span, pattern) in &names.patterns {
        // Of `archive:member`, only the archive is a path.
        let (old, member) = pattern.split_at(pattern.find_byte(b':').unwrap_or(pattern.len()));
        let agrees = |new: &[u8], (original, replay): &(&BString, &BString)| {
            script::matches(old, original) == script::matches(new, replay)
        };
        let Some((original, replay)) = moved.iter().find(|paths| !agrees(old, paths)) else {
            continue;
        };
        let same_end = original
            .iter()
            .rev()
            .zip(replay.iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let (from, to) = (
            &original[..original.len() - same_end],
            &replay[..replay.len() - same_end],
        );
        let new = old.strip_prefix(from).map(|rest| [to, rest].concat());
        match new.filter(|new| paths.iter().all(|paths| agrees(new, paths))) {
            Some(new) => edits.push((*file, span.clone(), [&new, member].concat().into())),
            None => {
                let cause =
                    "is a file pattern in a script, and matches other files once paths are mapped";
                tree.warnings.push(Warning::differs(pattern, cause));
            }
        }
    }
    edits
}
