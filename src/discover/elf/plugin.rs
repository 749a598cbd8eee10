//! Whether a link needs its LTO plugin. Drivers pass one whatever the inputs are.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use bstr::{BString, ByteSlice};

use super::Reader;
use crate::archive::manifest::{PRIVATE, Plugin, PluginKind};
use crate::command::Role;
use crate::paths::HOST;
use crate::text::{self, Text, bytes};

const PLUGINS: [(&str, PluginKind); 2] = [
    ("lto_plugin", PluginKind::Gcc),
    ("LLVMgold", PluginKind::Llvm),
];
/// As `PWD`, a name for the replay's folder that is the same wherever it is.
const HERE: &str = "/proc/self/cwd";
/// The relative path from there to the root.
const HERE_TO_ROOT: &str = "../../..";
/// GCC's options whose next word says where its side files go.
const GCC_OUTPUTS: [&str; 3] = ["-o", "-dumpdir", "-dumpbase"];
/// Its families of options that may end in `=FILE` to write.
const GCC_REPORTS: [&str; 2] = ["-fopt-info", "-fdump-"];

impl Reader<'_, '_> {
    /// Marks a plugin that no input needs as spent, with its options.
    pub(super) fn choose_plugin(&mut self) {
        let mut spent = false;
        for (index, arg) in self.link.args.iter().enumerate() {
            if arg.role == Role::Plugin {
                spent = !self.rules.loads_plugins || !self.keeps_plugin(&arg.value);
            }
            // lld ignores the plugin, and takes its options for its own.
            let belongs = arg.role == Role::Plugin || (arg.for_plugin && self.rules.loads_plugins);
            if spent && belongs {
                self.names.spent.push(index);
            }
        }
    }

    fn keeps_plugin(&mut self, path: &[u8]) -> bool {
        let name = HOST.split(path).1;
        let Some(&(_, kind)) = PLUGINS.iter().find(|(part, _)| name.contains_str(part)) else {
            self.finder
                .differs(path, "is a plugin, and plugins are never packed");
            return true;
        };
        let needed = match kind {
            PluginKind::Gcc => self.facts.gcc_lto,
            PluginKind::Llvm => self.facts.bitcode,
        };
        if needed {
            self.names.plugin = Some(Plugin {
                kind,
                original: path.into(),
                environment: match kind {
                    PluginKind::Gcc => self.gcc_environment(),
                    PluginKind::Llvm => BTreeMap::new(),
                },
            });
        }
        needed
    }

    /// The variables that make GCC's plugin do the same work in a replay's folder.
    fn gcc_environment(&mut self) -> BTreeMap<String, Text> {
        let variable = |name: &str| self.env.get(OsStr::new(name)).map(Text::of);
        let (compiler, options) = (variable("COLLECT_GCC"), variable("COLLECT_GCC_OPTIONS"));
        // GCC prefers this spelling of its folder.
        let folder = variable("PWD").filter(|folder| {
            let folder = text::path(folder);
            folder.is_absolute() && folder.canonicalize().ok() == self.link.cwd.canonicalize().ok()
        });
        let folder = folder.unwrap_or_else(|| bytes(&self.link.cwd).into());
        let mut words = self.portable(split(&options.unwrap_or_default()));
        if folder.contains(&b'=') {
            let cause = "has a `=`, so GCC's debug information will name the replay's folder";
            self.finder.differs(&folder, cause);
        } else if folder.starts_with(b"/") {
            words.extend(prefix_maps(&folder, &words));
        }
        let quoted = |word: &BString| [b"'", &word.replace("'", r"'\''")[..], b"'"].concat();
        let options = bstr::join(" ", words.iter().map(quoted));
        let variables = [
            ("COLLECT_GCC", compiler),
            ("COLLECT_GCC_OPTIONS", Some(options.into())),
            ("PWD", Some(HERE.into())),
        ];
        let set = |(name, value): (&str, _)| Some((name.into(), value?));
        variables.into_iter().filter_map(set).collect()
    }

    /// GCC's options without those that name this machine's files, and writing only in the archive.
    fn portable(&mut self, words: Vec<BString>) -> Vec<BString> {
        let output = words.windows(2).rfind(|pair| pair[0] == "-o");
        let output = output.map(|pair| pair[1].clone()).unwrap_or_default();
        let mut kept = Vec::new();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let (name, value) = word.split_once_str("=").unwrap_or((&word, b""));
            let is_local =
                || value.contains(&b'/') || self.link.cwd.join(text::path(value)).is_file();
            if word == "-B" || (matches!(name, b"-specs" | b"-fplugin") && is_local()) {
                let folder = if word == "-B" { words.next() } else { None };
                self.finder.differs(
                    &bstr::join(" ", [word].into_iter().chain(folder)),
                    "names files that are not packed, so GCC's LTO will run without it",
                );
            } else if GCC_OUTPUTS.iter().any(|option| word == *option) {
                kept.push(word);
                kept.extend(words.next().map(|file| inside(&file, &output)));
            } else if GCC_REPORTS.iter().any(|start| name.starts_with_str(start))
                && !value.is_empty()
            {
                kept.push([name, b"=", &inside(value, &output)].concat().into());
            } else {
                kept.push(word);
            }
        }
        kept
    }
}

/// Reads `COLLECT_GCC_OPTIONS`, where every word is between single quotes.
fn split(options: &[u8]) -> Vec<BString> {
    let options = options.replace(r"'\''", "\0");
    let words = options.split_str("'").skip(1).step_by(2);
    words.map(|word| word.replace("\0", "'").into()).collect()
}

/// A replay has the working folder and the output's. A file elsewhere goes into our own.
fn inside(file: &[u8], output: &[u8]) -> BString {
    let folder = |path: &[u8]| path.rfind_byteset(r"/\").map_or(0, |at| at + 1);
    let (start, name) = file.split_at(folder(file));
    let leaves = start.starts_with(b"/") || start.contains(&b':') || start.contains_str("..");
    match start.is_empty() || (!leaves && start == &output[..folder(output)]) {
        true => file.into(),
        false => [PRIVATE.as_bytes(), b"/", name].concat().into(),
    }
}

/// Options that give debug information the paths that it had in `folder`. It records the link's
/// folder, and each source file by its path from there. GCC takes the last map that fits.
fn prefix_maps(folder: &[u8], words: &[BString]) -> Vec<BString> {
    let map = |from: &[u8], to: &[u8]| [b"-fdebug-prefix-map=", from, b"=", to].concat().into();
    let remapped = words.iter().rev().find_map(|word| {
        let pair = word.strip_prefix(b"-fdebug-prefix-map=");
        let (from, to) = pair
            .or(word.strip_prefix(b"-ffile-prefix-map="))?
            .rsplit_once_str("=")?;
        Some([to, folder.strip_prefix(from)?].concat())
    });
    let mut maps = vec![map(HERE.as_bytes(), remapped.as_deref().unwrap_or(folder))];
    let parts: Vec<_> = folder
        .split_str("/")
        .filter(|part| !part.is_empty())
        .collect();
    let mut from = format!("{HERE_TO_ROOT}/").into_bytes();
    for depth in 0..=parts.len() {
        maps.push(map(&from, "../".repeat(parts.len() - depth).as_bytes()));
        from.extend(
            parts
                .get(depth)
                .map(|part| [part, &b"/"[..]].concat())
                .unwrap_or_default(),
        );
    }
    maps
}
