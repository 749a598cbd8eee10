//! Whether a link needs its LTO plugin. Drivers pass one whatever the inputs are.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use bstr::{BString, ByteSlice};

use super::Reader;
use crate::archive::manifest::{PRIVATE, Plugin, PluginKind, Warning};
use crate::command::Role;
use crate::paths::HOST;
use crate::text::{self, Text};

const PLUGINS: [(&str, PluginKind); 2] = [
    ("lto_plugin", PluginKind::Gcc),
    ("LLVMgold", PluginKind::Llvm),
];
/// Starts the names of the sections that `gcc -flto -g` adds.
const GCC_DEBUG: &str = ".gnu.debuglto_";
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
        let words = self.portable(split(&options.unwrap_or_default()));
        // Prefix maps cannot undo this: GCC then numbers its source files otherwise.
        if self.has_gcc_debug_information() {
            let cause = "GCC's LTO records it in the debug information";
            self.finder
                .warnings
                .push(Warning::path_in_output(b"the working folder", cause));
        }
        let quoted = |word: &BString| [b"'", &word.replace("'", r"'\''")[..], b"'"].concat();
        let options = bstr::join(" ", words.iter().map(quoted));
        let variables = [
            ("COLLECT_GCC", compiler),
            ("COLLECT_GCC_OPTIONS", Some(options.into())),
        ];
        let set = |(name, value): (&str, _)| Some((name.into(), value?));
        variables.into_iter().filter_map(set).collect()
    }

    fn has_gcc_debug_information(&self) -> bool {
        self.finder.files.iter().any(|file| {
            file.requests().iter().any(|(_, requests)| requests.gcc_lto)
                && std::fs::read(file.source()).is_ok_and(|data| data.contains_str(GCC_DEBUG))
        })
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
