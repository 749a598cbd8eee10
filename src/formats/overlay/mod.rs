//! LLVM's virtual file system overlays, which lld-link takes with `/vfsoverlay:`.

mod document;

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use bstr::{BString, ByteSlice};
use yaml_rust2::Yaml;

use super::LONGEST_NAME;
use super::fields::unmarked;
use document::Lists;

#[derive(Debug, Default)]
pub struct Overlay {
    /// `redirecting-with: fallback`: a file that exists under the asked name wins over the overlay.
    pub is_fallback: bool,
    ignores_case: bool,
    /// By virtual path, as `key` spells it.
    targets: HashMap<BString, Target>,
}

#[derive(Debug)]
struct Target {
    /// Of two entries that match, the earlier wins.
    order: usize,
    is_folder: bool,
    /// None if the overlay hides the external name, which leaves the linker with the one it had.
    external: Option<BString>,
}

/// The overlay's settings that bear on each entry.
struct Settings<'a> {
    /// What goes in front of external paths.
    prefix: Option<&'a [u8]>,
    cwd: &'a [u8],
    shows_names: bool,
}

impl Overlay {
    /// `overlay_folder` and `cwd` are absolute.
    pub fn parse(text: &[u8], overlay_folder: &[u8], cwd: &[u8]) -> Result<Self> {
        let text = unmarked(text);
        let (top, lists) = document::load(text.to_str().context("it is not UTF-8")?)?;
        // LLVM reads the keys in order, so these two apply only to roots that follow them.
        let keys = top.as_hash().context("it is not a YAML mapping")?.iter();
        let early: Vec<_> = keys
            .take_while(|(key, _)| key.as_str() != Some("roots"))
            .collect();
        let early = |name| {
            early
                .iter()
                .find(|(key, _)| key.as_str() == Some(name))
                .map(|e| e.1)
        };
        let base = match early("root-relative").and_then(Yaml::as_str) {
            Some("overlay-dir") => overlay_folder,
            _ => cwd,
        };
        let is_relative = early("overlay-relative").and_then(boolean) == Some(true);
        let settings = Settings {
            prefix: is_relative.then_some(overlay_folder),
            cwd,
            shows_names: boolean(&top["use-external-names"]).unwrap_or(true),
        };
        let mut overlay = Self {
            is_fallback: top["redirecting-with"].as_str() == Some("fallback"),
            ignores_case: !boolean(&top["case-sensitive"]).unwrap_or(cfg!(unix)),
            targets: HashMap::new(),
        };
        let roots = top["roots"].as_vec().context("it has no list of 'roots'")?;
        lists.visit(roots, &mut |root, lists| {
            overlay.add(root, lists, base, &settings)
        })?;
        Ok(overlay)
    }

    /// The absolute external path that stands for this one. The file need not exist.
    pub fn resolve(&self, absolute_path: &[u8]) -> Option<BString> {
        let path = normal(absolute_path);
        let key = self.key(&path);
        let folders = (0..key.len())
            .filter(|at| key[*at] == b'/')
            .map(|at| at.max(1));
        let found = folders.chain([key.len()]).filter_map(|end| {
            let target = self.targets.get(key[..end].as_bstr())?;
            (target.is_folder || end == key.len()).then_some((target, end))
        });
        let (target, end) = found.min_by_key(|(target, _)| target.order)?;
        Some(join(target.external.as_ref()?, &path[end..]))
    }

    fn add(
        &mut self,
        entry: &Yaml,
        lists: &Lists,
        folder: &[u8],
        settings: &Settings,
    ) -> Result<()> {
        let name = scalar(&entry["name"]).context("an entry has no 'name'")?;
        let path = absolute(folder, name.as_bytes());
        ensure!(
            path.len() <= LONGEST_NAME,
            "a path is longer than {LONGEST_NAME} bytes"
        );
        let is_folder = match entry["type"].as_str() {
            Some("file") => false,
            Some("directory-remap") => true,
            Some("directory") => {
                let contents = entry["contents"].as_vec();
                let contents = contents.with_context(|| format!("{name:?} has no 'contents'"))?;
                return lists.visit(contents, &mut |inner, lists| {
                    self.add(inner, lists, &path, settings)
                });
            }
            _ => bail!("the 'type' of {name:?} is not file, directory or directory-remap"),
        };
        let external = scalar(&entry["external-contents"]);
        let external = external.with_context(|| format!("{name:?} has no 'external-contents'"))?;
        let external = match settings.prefix {
            Some(prefix) => join(prefix, external.as_bytes()),
            None => absolute(settings.cwd, external.as_bytes()),
        };
        let shows_name = boolean(&entry["use-external-name"]).unwrap_or(settings.shows_names);
        let target = Target {
            order: self.targets.len(),
            is_folder,
            external: shows_name.then_some(external),
        };
        self.targets.entry(self.key(&path)).or_insert(target);
        Ok(())
    }

    fn key(&self, path: &[u8]) -> BString {
        match self.ignores_case {
            true => path.to_ascii_lowercase().into(),
            false => path.into(),
        }
    }
}

fn scalar(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(value) => Some(value.to_string()),
        _ => None,
    }
}

fn boolean(value: &Yaml) -> Option<bool> {
    match &*scalar(value)?.to_ascii_lowercase() {
        "true" | "on" | "yes" | "1" => Some(true),
        "false" | "off" | "no" | "0" => Some(false),
        _ => None,
    }
}

fn is_windows_path(path: &[u8]) -> bool {
    matches!(path, [b'a'..=b'z' | b'A'..=b'Z', b':', b'/' | b'\\', ..] | [b'\\', b'\\', ..] | [b'/', b'/', b'a'..=b'z' | b'A'..=b'Z', ..])
}

fn absolute(folder: &[u8], path: &[u8]) -> BString {
    match path.starts_with(b"/") || is_windows_path(path) {
        true => normal(path),
        false => join(folder, path),
    }
}

fn join(folder: &[u8], rest: &[u8]) -> BString {
    normal(&[folder.strip_suffix(b"/").unwrap_or(folder), b"/", rest].concat())
}

/// An absolute path with `/` between its parts, and `.` and `..` folded as text, as LLVM does here.
fn normal(path: &[u8]) -> BString {
    let windows = is_windows_path(path);
    let (root, rest) = match path {
        [b'/' | b'\\', _, rest @ ..] if windows => (&b"//"[..], rest),
        [_, _, _, rest @ ..] if windows => (&[path[0], b':', b'/'][..], rest),
        _ => (&b"/"[..], path),
    };
    let mut parts = Vec::new();
    for part in rest.split(|byte| *byte == b'/' || (windows && *byte == b'\\')) {
        match part {
            b"" | b"." => {}
            b".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    [root, &bstr::join("/", parts)].concat().into()
}
