//! `manifest.json`, the archive's last entry.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::command::Kind;
use crate::formats::FileKind;
use crate::linker::Outcome;
use crate::text::Text;

/// The format that we write, and the newest that we read.
pub const FORMAT: u32 = 1;

pub const RESPONSE: &str = "response.txt";
pub const VERSION: &str = "version.txt";
pub const LOG: &str = "linker.log";
pub const REPLAY_SH: &str = "replay.sh";
pub const REPLAY_CMD: &str = "replay.cmd";
pub const MANIFEST: &str = "manifest.json";
/// Holds originals, folders that we invent, and inputs that collide with our names.
pub const PRIVATE: &str = ".linkrepro";

/// Whether a path from the top folder is one of the files above, and so no input.
pub fn describes_the_link(path: &[u8]) -> bool {
    let names = [RESPONSE, VERSION, LOG, REPLAY_SH, REPLAY_CMD, MANIFEST];
    names.iter().any(|name| name.as_bytes() == path)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub linker: Linker,
    /// The original command, the program first.
    pub command: Vec<Text>,
    /// The original working folder.
    pub folder: Text,
    /// The variables that the linker read. `response.txt` already has their effect.
    #[serde(default)]
    pub environment: BTreeMap<String, Text>,
    /// None after `--no-run`.
    pub outcome: Option<Outcome>,
    /// Where a replay writes the main output, relative to the top folder.
    pub output: Option<Text>,
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// Options that no table has.
    #[serde(default)]
    pub unknown_options: Vec<Text>,
    /// The LTO plugin that some input needs. It is never packed: `response.txt` names it as typed.
    pub plugin: Option<Plugin>,
    /// How the original's messages and a replay's spell the same places.
    #[serde(default)]
    pub spellings: Vec<Spelling>,
    /// Files that the link asked for and that did not exist.
    #[serde(default)]
    pub missing: Vec<Text>,
    /// Our own files, but for the manifest.
    pub files: Vec<Stored>,
    pub inputs: Vec<Input>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Linker {
    pub kind: Kind,
    /// The linker's own version line.
    pub version: Text,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub effect: Effect,
    pub message: String,
}

/// What a warning means for a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// The replay will differ, or may.
    ReplayDiffers,
    /// A mapped path reaches the output, so the outputs can be compared only in part.
    PathInOutput,
    #[serde(other)]
    None,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plugin {
    pub kind: PluginKind,
    /// As the original link named it.
    pub original: Text,
    /// For GCC: `COLLECT_GCC` and `COLLECT_GCC_OPTIONS`, which its plugin cannot do without.
    #[serde(default)]
    pub environment: BTreeMap<String, Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PluginKind {
    Gcc,
    Llvm,
}

/// The start of a path, up to a `/` or to its end, as each of the two links prints it. Several
/// originals may share a replay spelling, and `original` is empty for the working folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Spelling {
    pub original: Text,
    pub replay: Text,
}

/// A file in the archive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stored {
    /// Relative to the top folder.
    pub path: Text,
    pub size: u64,
    /// BLAKE3, in hex.
    pub hash: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    #[serde(flatten)]
    pub stored: Stored,
    /// Its absolute path on the original machine.
    pub original: Text,
    pub kind: FileKind,
    pub why: Why,
    /// The untouched file, where we had to rewrite this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rewritten_from: Option<Stored>,
}

/// The first thing that pulled an input in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Why {
    /// What named it, such as `-lm`, `GROUP(/lib/libm.so.6)` or `/defaultlib:libcmt`.
    pub named: Text,
    /// The index of the input that holds `named`. None for the command line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<usize>,
}

impl Manifest {
    /// Every file that the archive should hold, but for the manifest.
    pub fn stored(&self) -> impl Iterator<Item = &Stored> {
        let inputs = self.inputs.iter();
        let inputs = inputs.flat_map(|input| [Some(&input.stored), input.rewritten_from.as_ref()]);
        self.files.iter().chain(inputs.flatten())
    }
}

/// A row of the manifest's `symlinks`, which the writer adds and the reader checks by themselves.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Symlink {
    pub path: Text,
    pub target: Text,
}
