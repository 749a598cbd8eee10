//! A folder through which the links below one command get their settings and report back.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{Record, Settings, host};
use crate::linker::private_folder;

const SETTINGS: &str = "settings.json";
const RECORDS: &str = "records.json";
/// Locked by the session's owner, so that even after `kill -9` a late link knows that it is over.
const OPEN: &str = "open";

pub struct Session {
    folder: PathBuf,
    /// For the owner. Once these are dropped, the links of a surviving daemon just run.
    _held: Option<(File, TempDir)>,
}

impl Session {
    pub fn open(settings: &Settings) -> Result<Self> {
        let create = |folder: TempDir| -> Result<Self> {
            fs::write(folder.path().join(SETTINGS), serde_json::to_vec(settings)?)?;
            File::create(folder.path().join(RECORDS))?;
            let open = File::create(folder.path().join(OPEN))?;
            let _ = open.lock();
            Ok(Self {
                folder: folder.path().into(),
                _held: Some((open, folder)),
            })
        };
        let usual = private_folder().map_err(Into::into).and_then(create);
        let session =
            usual.or_else(|_| host::in_cache(|cache| create(host::private_folder_in(cache)?)));
        session.context("cannot create a temporary folder")
    }

    /// None if the session is over.
    pub fn join(folder: &Path) -> Option<(Self, Settings)> {
        if File::open(folder.join(OPEN))
            .ok()?
            .try_lock_shared()
            .is_ok()
        {
            return None;
        }
        let settings = serde_json::from_slice(&fs::read(folder.join(SETTINGS)).ok()?).ok()?;
        let session = Self {
            folder: folder.into(),
            _held: None,
        };
        Some((session, settings))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// One appending write, so that links at the same time do not mix their lines.
    pub fn add(&self, record: &Record) {
        let line = serde_json::to_string(record).unwrap_or_default() + "\n";
        let file = File::options().append(true).open(self.folder.join(RECORDS));
        let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
    }

    /// In the order that the links ended.
    pub fn records(&self) -> Vec<Record> {
        let text = fs::read(self.folder.join(RECORDS)).unwrap_or_default();
        let lines = text.split(|&byte| byte == b'\n');
        lines
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect()
    }
}
