//! The names that a COFF link makes up for what it writes.

use bstr::{BString, ByteSlice};

use crate::command::{Kind, Link, Role};
use crate::discover::Environment;
use crate::paths::HOST;
use crate::text::{bytes, path};

/// `def_name` is the name in the link's `.def` file.
pub fn main_output(link: &Link, def_name: Option<&BString>) -> BString {
    let extension = match (link.has(Role::Shared), link.has(Role::KernelDriver)) {
        (true, _) => ".dll",
        (false, true) => ".sys",
        (false, false) => ".exe",
    };
    match (link.last(Role::Output), def_name) {
        (Some(name), _) if link.kind == Kind::LldMingw && !name.contains(&b'.') && HOST.windows => {
            HOST.with_extension(name, extension)
        }
        (Some(name), _) => name.into(),
        (None, _) if link.kind == Kind::LldMingw => HOST.with_extension(b"a", extension),
        (None, Some(name)) => name.clone(),
        (None, None) => {
            let first = link.values(Role::Input).next().unwrap_or_default();
            HOST.with_extension(HOST.split(first).1, extension)
        }
    }
}

/// The path by which the image will refer to its PDB, unless the link states one itself.
pub fn recorded_pdb_path(link: &Link, env: &Environment, output: &[u8]) -> Option<BString> {
    let asks = link.has(Role::Debug) || (link.kind == Kind::LldMingw && link.has(Role::Pdb));
    if !asks || link.has(Role::PdbAltPath) {
        return None;
    }
    let named = link.last(Role::Pdb).filter(|name| !name.is_empty());
    let pdb = named.map_or_else(|| HOST.with_extension(output, ".pdb"), BString::from);
    // LLVM prefers the shell's spelling of the working folder.
    let same = |folder: &&[u8]| path(folder).canonicalize().ok() == link.cwd.canonicalize().ok();
    let shell = env
        .get(std::ffi::OsStr::new("PWD"))
        .map(|folder| bytes(folder).as_bytes());
    let shell = shell
        .filter(|folder| !HOST.windows && HOST.is_absolute(folder))
        .filter(same);
    // On Windows `\a.pdb` still needs the folder's drive.
    let absolute = path(shell.unwrap_or(bytes(&link.cwd))).join(path(&pdb));
    let absolute = bytes(&absolute);
    let root = absolute
        .iter()
        .take_while(|&&byte| HOST.is_separator(byte))
        .count();
    let separator = std::path::MAIN_SEPARATOR_STR;
    let root = separator.repeat(root.min(if HOST.windows { 2 } else { 1 }));
    Some(
        [
            root.as_bytes(),
            &bstr::join(separator, HOST.parts(absolute)),
        ]
        .concat()
        .into(),
    )
}
