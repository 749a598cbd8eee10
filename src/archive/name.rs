//! What an archive's file name says.

use std::path::Path;

use bstr::{BString, ByteSlice};

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

const EXTENSIONS: [(&str, Compression); 4] = [
    (".tar", Compression::None),
    (".tar.gz", Compression::Gzip),
    (".tgz", Compression::Gzip),
    (".tar.zst", Compression::Zstd),
];

/// Whether a file is named like an archive.
pub fn has_extension(path: &Path) -> bool {
    let lower = text::bytes(path).to_ascii_lowercase();
    EXTENSIONS.iter().any(|(end, _)| lower.ends_with_str(end))
}

/// The top folder and the compression of an archive with this name.
pub fn split(path: &Path) -> (BString, Compression) {
    let name = text::bytes(path.file_name().unwrap_or_default());
    let lower = name.to_ascii_lowercase();
    let mut known = EXTENSIONS.iter();
    let (end, compression) = match known.find(|(extension, _)| lower.ends_with_str(extension)) {
        Some(&(extension, compression)) => (name.len() - extension.len(), compression),
        None => (
            name.rfind_byte(b'.').unwrap_or(name.len()),
            Compression::None,
        ),
    };
    let stem = &name[..end];
    let usable = stem.iter().any(|&byte| byte != b'.');
    (
        if usable { stem.into() } else { "repro".into() },
        compression,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_folder_is_the_name_without_its_extensions() {
        for (name, top, compression) in [
            ("out/x.tar", "x", Compression::None),
            ("a.b.tar.gz", "a.b", Compression::Gzip),
            ("a.b.tar", "a.b", Compression::None),
            ("X.TGZ", "X", Compression::Gzip),
            ("libz.so.1.tar.zst", "libz.so.1", Compression::Zstd),
            ("x.bin", "x", Compression::None),
            ("x", "x", Compression::None),
            (".x.tar", ".x", Compression::None),
            (".tar", "repro", Compression::None),
            ("..tgz", "repro", Compression::Gzip),
            ("...tar", "repro", Compression::None),
        ] {
            assert_eq!(split(Path::new(name)), (top.into(), compression), "{name}");
        }
    }
}
