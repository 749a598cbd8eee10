//! Telling a linker by its name, without running it.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Invocation, Kind, Role, coff_option};
use crate::files::symlink_chain;
use crate::{paths, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Linker(Kind),
    /// A linker whose options we do not know, such as wasm-ld or ld64.
    UnknownLinker,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Name {
    Is(Kind),
    Unknown,
    /// lld, before `-flavor` says which.
    AnyLld,
    /// Whichever linker the system has chosen.
    Ld,
    /// Microsoft's linker, or the command that makes a hard link.
    Link,
}

/// Each name also counts behind a target's prefix. The first that fits wins.
const NAMES: &[(&str, Name)] = &[
    ("wasm-ld", Name::Unknown),
    ("wasm-component-ld", Name::Unknown),
    ("ld64.lld", Name::Unknown),
    ("ld64.mold", Name::Unknown),
    ("ld64", Name::Unknown),
    ("ld-classic", Name::Unknown),
    ("ld.lld", Name::Is(Kind::Lld)),
    ("lld-link", Name::Is(Kind::LldLink)),
    ("lld", Name::AnyLld),
    ("ld.bfd", Name::Is(Kind::Bfd)),
    ("ld-new", Name::Is(Kind::Bfd)),
    ("ld.gold", Name::Is(Kind::Gold)),
    ("gold", Name::Is(Kind::Gold)),
    ("ld.mold", Name::Is(Kind::Mold)),
    ("mold", Name::Is(Kind::Mold)),
    ("ld.wild", Name::Is(Kind::Lld)),
    ("wild", Name::Is(Kind::Lld)),
    ("ld.eld", Name::Is(Kind::Lld)),
    ("eld", Name::Is(Kind::Lld)),
    ("ld", Name::Ld),
];

/// What a command is. `ld.lld` is [`Kind::Lld`] even where its arguments select MinGW mode.
pub fn identify(invocation: &Invocation) -> Program {
    let typed = Path::new(&invocation.program);
    let behind = || aliases(invocation).filter_map(|path| name(&path));
    let name = match name(typed) {
        None => return Program::Other,
        Some(Name::Ld) => match behind().find(|&name| name != Name::Ld) {
            Some(Name::AnyLld) => Name::Is(Kind::Lld),
            Some(name) => name,
            None if is_apples(typed) => Name::Unknown,
            None => Name::Is(Kind::Bfd),
        },
        Some(Name::Link) => match behind().find(|&name| name != Name::Link) {
            Some(Name::AnyLld | Name::Is(Kind::LldLink)) => Name::Is(Kind::LldLink),
            _ if is_microsofts(invocation) => Name::Is(Kind::MsvcLink),
            _ => return Program::Other,
        },
        Some(name) => name,
    };
    let is_lld = matches!(name, Name::AnyLld | Name::Is(Kind::Lld | Kind::LldLink));
    let flavor = invocation.flavor().filter(|_| is_lld);
    let kind = match (flavor.map(|f| f.to_ascii_lowercase()).as_deref(), name) {
        (Some(b"gnu" | b"ld" | b"ld.lld"), _) => Kind::Lld,
        (Some(b"link"), _) => Kind::LldLink,
        (None, Name::Is(kind)) => kind,
        _ => return Program::UnknownLinker,
    };
    match invocation.args.get(if flavor.is_some() { 2 } else { 0 }) {
        Some(first) if is_another_tool(kind, text::bytes(first)) => Program::Other,
        _ => Program::Linker(kind),
    }
}

/// Whether a first argument turns the linker into a librarian or a launcher.
fn is_another_tool(kind: Kind, first: &[u8]) -> bool {
    matches!(
        (kind, &first.to_ascii_lowercase()[..]),
        (Kind::Mold, b"-run" | b"--run")
            | (Kind::LldLink | Kind::MsvcLink, b"/lib" | b"-lib")
            | (Kind::MsvcLink, b"/dump" | b"-dump" | b"/edit" | b"-edit")
    )
}

/// The file name in lower case. Both separators count on every host.
fn file_name(path: &Path) -> Vec<u8> {
    paths::leaf(text::bytes(path)).to_ascii_lowercase()
}

fn name(path: &Path) -> Option<Name> {
    let file = file_name(path);
    let stem = file.strip_suffix(b".exe").unwrap_or(&file);
    if stem == b"link" {
        return Some(Name::Link);
    }
    let unversioned = stem.trim_end_with(|c| matches!(c, '0'..='9' | '.' | '-'));
    [stem, unversioned].into_iter().find_map(|stem| {
        NAMES.iter().find_map(|&(known, name)| {
            let prefix = stem.strip_suffix(known.as_bytes())?;
            (prefix.is_empty() || prefix.ends_with(b"-")).then_some(name)
        })
    })
}

/// The program's file, then the target of each symlink in turn.
fn aliases(invocation: &Invocation) -> impl Iterator<Item = PathBuf> {
    let typed = Path::new(&invocation.program);
    let file = if typed.components().count() > 1 {
        Some(invocation.cwd.join(typed))
    } else {
        let folders = std::env::split_paths(invocation.variable("PATH").unwrap_or_default());
        let mut places = folders.map(|folder| invocation.cwd.join(folder).join(typed));
        places.find(|place| place.is_file())
    };
    file.into_iter().flat_map(symlink_chain)
}

fn is_apples(ld: &Path) -> bool {
    let name = file_name(ld);
    name.contains_str("-apple-") || (cfg!(target_os = "macos") && name == b"ld")
}

/// coreutils' `link` takes two file names and nothing else, and on Windows lives in `usr/bin`.
fn is_microsofts(invocation: &Invocation) -> bool {
    let typed = Path::new(&invocation.program);
    let file = aliases(invocation).next().unwrap_or_else(|| typed.into());
    let path = text::bytes(&file).to_ascii_lowercase().replace("\\", "/");
    if path.ends_with(b"/usr/bin/link") || path.ends_with(b"/usr/bin/link.exe") {
        return false;
    }
    let is_for_a_linker = |word: &[u8]| {
        let is_option = !matches!(coff_option(word).role, Role::Input | Role::Unknown);
        word.starts_with(b"@") || (is_option && !word.starts_with(b"--"))
    };
    let mut words = invocation.args.iter().map(text::bytes);
    cfg!(windows) || path.ends_with(b".exe") || words.any(|word| is_for_a_linker(word))
}
