//! The options that make GCC's LTO plugin do the same work in a replay's folder.

use bstr::{BString, ByteSlice};

use crate::command::{Link, single_quoted};
use crate::discover::{Plugin, PluginKind};
use crate::layout::own::PRIVATE;
use crate::layout::tree::Tree;
use crate::paths::leaf;
use crate::text;
use crate::warning::Warning;

/// GCC's options whose next word says where its side files go.
const GCC_OUTPUTS: [&str; 3] = ["-o", "-dumpdir", "-dumpbase"];
/// Its families of options that may end in `=FILE` to write.
const GCC_REPORTS: [&str; 2] = ["-fopt-info", "-fdump-"];

/// The plugin with the variables that a replay sets.
pub fn for_replay(tree: &mut Tree, link: &Link, mut plugin: Plugin) -> Plugin {
    if plugin.kind == PluginKind::Gcc {
        let options = plugin
            .environment
            .entry("COLLECT_GCC_OPTIONS".into())
            .or_default();
        let words = portable(tree, link, split(options));
        *options = bstr::join(" ", words.iter().map(|word| single_quoted(word))).into();
    }
    plugin
}

/// GCC's options without those that name this machine's files, and writing only in the archive.
fn portable(tree: &mut Tree, link: &Link, words: Vec<BString>) -> Vec<BString> {
    let output = words.windows(2).rfind(|pair| pair[0] == "-o");
    let output = output.map(|pair| pair[1].clone()).unwrap_or_default();
    let mut kept = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let (name, value) = word.split_once_str("=").unwrap_or((&word, b""));
        let is_local = || value.contains(&b'/') || link.cwd.join(text::path(value)).is_file();
        if word == "-B" || (matches!(name, b"-specs" | b"-fplugin") && is_local()) {
            let folder = if word == "-B" { words.next() } else { None };
            tree.warnings.push(Warning::differs(
                &bstr::join(" ", [word].into_iter().chain(folder)),
                "names files that are not packed, so GCC's LTO will run without it",
            ));
        } else if GCC_OUTPUTS.iter().any(|option| word == *option) {
            kept.push(word);
            kept.extend(words.next().map(|file| inside(&file, &output)));
        } else if GCC_REPORTS.iter().any(|start| name.starts_with_str(start)) && !value.is_empty() {
            kept.push([name, b"=", &inside(value, &output)].concat().into());
        } else {
            kept.push(word);
        }
    }
    kept
}

/// Reads `COLLECT_GCC_OPTIONS`, where every word is between single quotes.
fn split(options: &[u8]) -> Vec<BString> {
    let options = options.replace(r"'\''", "\0");
    let words = options.split_str("'").skip(1).step_by(2);
    words.map(|word| word.replace("\0", "'").into()).collect()
}

/// A replay has the working folder and the output's. A file elsewhere goes into our own.
fn inside(file: &[u8], output: &[u8]) -> BString {
    let folder = |path: &[u8]| path.len() - leaf(path).len();
    let (start, name) = file.split_at(folder(file));
    let leaves = start.starts_with(b"/") || start.contains(&b':') || start.contains_str("..");
    match start.is_empty() || (!leaves && start == &output[..folder(output)]) {
        true => file.into(),
        false => [PRIVATE.as_bytes(), b"/", name].concat().into(),
    }
}
