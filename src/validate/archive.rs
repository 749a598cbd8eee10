//! Finds the sample profile and the inputs in an archive, ours or a linker's own.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;
use walkdir::WalkDir;

use super::{Problem, Subject, Validation, Warning, inputs, validate};
use crate::archive::{self, Listing, manifest};
use crate::command::{self, Kind, Role};
use crate::formats::FileKind;
use crate::linker;
use crate::profile::Comparison;
use crate::text::{self, Text};

/// The profile that the `response.txt` in a folder names.
fn named_profile(kind: Kind, root: &Path) -> Option<Text> {
    let link = command::parse_response(kind, root);
    let name = link.last(Role::SampleProfile)?;
    (!name.is_empty()).then(|| name.into())
}

/// Validates the link in the folder whose real path is `root`, before a linker has run there.
/// None, after reading only `response.txt`, if it has no sample profile.
pub fn unpacked(root: &Path, linker: Kind, version: &[u8]) -> Option<Validation> {
    let name = named_profile(linker, root)?;
    // The name is a stranger's, and must not make us read a file of this machine.
    let path = root.join(text::path(&name)).canonicalize().ok();
    let Some(path) = path.filter(|path| path.starts_with(root) && path.is_file()) else {
        let message = format!(
            "the sample profile {name} is not in the archive: it was missing when the link ran, \
             or the linker's own reproducer left it out; check the path, and pack the link with \
             `linkrepro capture`"
        );
        let warnings = vec![Warning::new(Problem::Missing, message)];
        return Some(Validation {
            path: name,
            warnings,
            ..Validation::default()
        });
    };
    Some(validate(&Subject {
        profile: &path,
        name,
        inputs: &files(root),
        linker,
        version,
    }))
}

fn files(root: &Path) -> Vec<(PathBuf, FileKind)> {
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files
        .filter_map(|file| with_kind(file.into_path()))
        .collect()
}

fn with_kind(path: PathBuf) -> Option<(PathBuf, FileKind)> {
    let source = inputs::open(&path).ok()?;
    Some((path, inputs::kind_of(&source, 0..source.len())))
}

/// As [`unpacked`], for an archive that has only been listed. It is unpacked, into a temporary
/// folder, only if its link has a sample profile.
pub fn listed(path: &Path, listing: &Listing) -> Result<Option<Validation>> {
    // The parser reads files. Most links show without one that they cannot name a profile.
    let response = listing.response.to_ascii_lowercase();
    if !response.contains_str("sample") && !response.contains(&b'@') {
        return Ok(None);
    }
    let probe = linker::private_folder()?;
    std::fs::write(probe.path().join(manifest::RESPONSE), &listing.response)?;
    if named_profile(listing.kind, &probe.path().canonicalize()?).is_none() {
        return Ok(None);
    }
    ensure!(
        path.is_file() || path.is_dir(),
        "a pipe cannot be read twice"
    );
    let folder = linker::private_folder()?;
    let archive = archive::unpack(path, folder.path())?;
    Ok(unpacked(&archive.root, archive.kind, &archive.version))
}

/// Adds the objects and static libraries of an archive's link, and warns of those that are damaged.
pub fn add_archive(
    comparison: &mut Comparison,
    path: &Path,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let folder = linker::private_folder()?;
    let (archive, name) = (archive::unpack(path, folder.path())?, Text::of(path));
    if let Some(damage) = archive.damage.first() {
        bail!("{name} is damaged: {damage}; get another copy");
    }
    for (file, kind) in files(&archive.root) {
        inputs::objects(&file, kind, |source, object| {
            if let Err(error) = comparison.add_part(source, object) {
                let input = Text::of(file.strip_prefix(&archive.root).unwrap_or(&file));
                warnings.push(format!("not compared with {input} in {name}: {error}"));
            }
        });
    }
    Ok(())
}
