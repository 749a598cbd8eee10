//! The files that assembly inside bitcode reads during LTO.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::disk::Node;
use super::finder::{Finder, Probe, named_in};
use crate::formats::bitcode::Inclusion;
use crate::paths::HOST;

/// Adds the files that `holder` includes, and those that they do. Their names cannot be rewritten,
/// so only names below the working folder can lead to them again. Members that the link never
/// loads have assembly too, so a name that leads nowhere is no fault.
pub fn follow(finder: &mut Finder, holder: usize, found: Vec<Inclusion>) -> Vec<(Probe, usize)> {
    let mut waiting: Vec<_> = found.into_iter().map(|found| (holder, found)).collect();
    let (mut sources, mut files) = (HashSet::default(), Vec::new());
    while let Some((holder, Inclusion { name, is_source })) = waiting.pop() {
        let probe = finder.probe(&name);
        if !matches!(probe.node, Node::File { .. }) {
            if name.find_byteset(r"\$").is_some() {
                let cause = "stands for a file that assembly in bitcode reads, which is not packed";
                finder.differs(&name, cause);
            }
        } else if HOST.is_absolute(&name) || HOST.parts(&name).any(|part| part == b"..") {
            let cause = "is read by assembly in bitcode, and is not packed: \
                         name it by a path below the working folder";
            finder.differs(&name, cause);
        } else {
            let how = if is_source { ".include " } else { ".incbin " };
            let Some(file) = finder.add(&probe, || named_in(holder, how, &name)) else {
                continue;
            };
            if is_source
                && sources.insert(file)
                && let Some(text) = finder.text(file)
            {
                waiting.extend(Inclusion::all_in(&text).map(|found| (file, found)));
            }
            files.push((probe, file));
        }
    }
    files
}
