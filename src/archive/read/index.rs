//! One pass over a tar or a folder, which finds its names and where each file's bytes are.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::{BString, ByteSlice};

use super::input::Input;
use super::refusal::{OWN_FILE, Refused, SIZE, lift};
use super::scan::{Data, Member, Scanner};
use super::tree::{self, Item, Tree};
use crate::archive::manifest::{LOG, MANIFEST, RESPONSE, VERSION};
use crate::archive::system;
use crate::formats::At;
use crate::text::{self, Text, printable};

/// Called with the number and bytes of each file of a stream, which goes by only once.
pub type Passing<'a> = &'a mut dyn FnMut(usize, &mut dyn Read) -> Result<()>;

pub enum Source {
    Plain(File),
    /// A compressed tar, or a pipe. Only the first has a path by which to read it again.
    Stream(Option<PathBuf>),
    Folder(PathBuf),
}

pub struct Index {
    pub source: Source,
    pub tree: Tree,
    pub data: Vec<Data>,
    size: u64,
    /// The files of a stream that may describe the link.
    kept: HashMap<usize, Vec<u8>>,
}

impl Index {
    pub fn open(path: &Path, passing: Passing) -> Result<Self> {
        if path.is_dir() {
            return Self::of_folder(path);
        }
        let input = Input::of_file(File::open(path)?)?;
        let source = match &input {
            Input::Plain(_) => Source::Plain(File::open(path)?),
            Input::Stream(_) => Source::Stream(path.is_file().then(|| path.to_owned())),
        };
        Self::of_tar(input, source, passing)
    }

    fn new(source: Source) -> Self {
        Self {
            source,
            tree: Tree::new(),
            data: Vec::new(),
            size: 0,
            kept: HashMap::new(),
        }
    }

    pub fn of_tar(input: Input, source: Source, passing: Passing) -> Result<Self> {
        let mut index = Self::new(source);
        let mut scanner = Scanner::new(input);
        let mut room = OWN_FILE.most;
        while let Some((name, member)) = scanner.next()? {
            let number = index.data.len();
            index.add(&name, member)?;
            let (Source::Stream(_), Some(data)) = (&index.source, index.data.get(number)) else {
                continue;
            };
            let mut reader = data.reader(&mut scanner);
            let own = [RESPONSE, VERSION, LOG, MANIFEST].map(|own| Some(own.as_bytes()));
            if own.contains(&name.rsplit_str("/").next()) && data.size <= room {
                room -= data.size;
                let bytes = read_all(reader)?;
                passing(number, &mut &bytes[..])?;
                index.kept.insert(number, bytes);
            } else {
                passing(number, &mut reader)?;
            }
        }
        Ok(index)
    }

    fn of_folder(path: &Path) -> Result<Self> {
        let root = folder_with_response(path)?;
        let mut index = Self::new(Source::Folder(root.clone()));
        let mut folders = vec![BString::default()];
        while let Some(folder) = folders.pop() {
            let path = join(&root, &folder);
            let cannot = || format!("cannot read {}", Text::of(&path));
            for entry in fs::read_dir(&path).with_context(cannot)? {
                let entry = entry.with_context(cannot)?;
                let name = [&folder[..], text::bytes(&entry.file_name())].concat();
                let found = entry.metadata().with_context(cannot)?;
                let member = if found.is_dir() {
                    folders.push([&name[..], b"/"].concat().into());
                    Member::Folder
                } else if found.is_symlink() {
                    let target = fs::read_link(entry.path()).with_context(cannot)?;
                    let target = text::bytes(&target).replace(std::path::MAIN_SEPARATOR_STR, "/");
                    Member::Symlink(target.into())
                } else if found.is_file() {
                    Member::File(Data {
                        offset: 0,
                        size: found.len(),
                        extents: None,
                    })
                } else {
                    bail!(Refused::entry(&name, "is a device, a FIFO or a socket"));
                };
                index.add(&name, member)?;
            }
        }
        Ok(index)
    }

    fn add(&mut self, name: &[u8], member: Member) -> Result<(), Refused> {
        let item = match member {
            Member::Folder => Item::Folder,
            Member::Symlink(target) => Item::Symlink(target),
            Member::File(data) => {
                self.data.push(data);
                Item::File(self.data.len() - 1)
            }
            Member::HardLink(target) => {
                let found = self.tree.find(0, &target);
                let item = found.map(|id| self.tree.nodes[id].item.clone());
                item.filter(|item| *item != Item::Folder).ok_or_else(|| {
                    let target = printable(&target);
                    let why = format!("is a hard link to `{target}`, which is not in the archive");
                    Refused::entry(name, why)
                })?
            }
        };
        if let Item::File(number) = item {
            SIZE.spend(&mut self.size, self.data[number].size, name)?;
        }
        self.tree.insert(name, item)
    }

    /// Reads a file from `offset`, which is 0 if it has holes. Not for a stream.
    pub fn reader(&self, path: &[u8], number: usize, offset: u64) -> Result<Box<dyn Read + '_>> {
        let data = &self.data[number];
        let offset = data.offset + offset;
        Ok(match &self.source {
            Source::Plain(file) => data.reader(At { file, offset }),
            Source::Folder(root) => {
                let file = system::open(&join(root, path));
                let file = file.with_context(|| format!("cannot read {}", printable(path)))?;
                data.reader(At { file, offset })
            }
            Source::Stream(_) => bail!("cannot go back to {} in a pipe", printable(path)),
        })
    }

    /// The whole of a file that describes the link.
    pub fn load(&mut self, path: &[u8], number: usize) -> Result<Vec<u8>> {
        OWN_FILE.check(self.data[number].size, path)?;
        if let Some(bytes) = self.kept.remove(&number) {
            return Ok(bytes);
        }
        let Source::Stream(Some(archive)) = &self.source else {
            return read_all(self.reader(path, number, 0)?);
        };
        // It is a link to a file that went by under another name.
        let mut bytes = Vec::new();
        Self::open(archive, &mut |passing, reader| {
            if passing == number {
                bytes = read_all(reader)?;
            }
            Ok(())
        })?;
        Ok(bytes)
    }
}

fn read_all(mut reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(lift)?;
    Ok(bytes)
}

/// A checked name below a folder. Windows' real paths take no `/`.
pub fn join(folder: &Path, name: &[u8]) -> PathBuf {
    let mut path = folder.to_owned();
    path.extend(name.split_str("/").map(text::path));
    path
}

/// The folder itself, or the one that it merely wraps.
fn folder_with_response(path: &Path) -> Result<PathBuf> {
    let mut folder = path.canonicalize()?;
    while fs::symlink_metadata(folder.join(RESPONSE)).is_err() {
        let mut inner = fs::read_dir(&folder)?.flatten().filter(|entry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir()) && entry.file_name() != "__MACOSX"
        });
        match (inner.next(), inner.next()) {
            (Some(only), None) => folder = only.path(),
            _ => bail!(tree::no_response()),
        }
    }
    Ok(folder)
}
