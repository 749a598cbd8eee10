//! The real tools make the files, and say what is in them.

mod fingerprints;
mod large;
mod libraries;
mod objects;
mod properties;
mod scripts;
mod texts;

use std::path::PathBuf;
use std::process::Command;

use super::{Requests, Source};
use crate::tools;

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// None, and the test is skipped by name, if one of `programs` is absent.
    pub fn with(programs: &[&str]) -> Option<Self> {
        let absent = tools::lacks(&["bash"]) || tools::lacks(programs);
        (!absent).then(|| Self(tempfile::tempdir().unwrap()))
    }

    /// The output of a script that must succeed. It has `obj` and `put` from the prelude.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let prelude = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/roundtrip/prelude.sh");
        let done = Command::new("bash")
            .args(["-ec", &format!("source \"$0\"\n{script}"), prelude])
            .env("PATH", tools::search_path())
            .current_dir(&self.0)
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&done.stderr);
        assert!(done.status.success(), "{script}\n{errors}");
        String::from_utf8_lossy(&done.stdout).into()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn source(&self, name: &str) -> Source {
        Source::open(&self.path(name)).unwrap()
    }

    fn requests(&self, name: &str) -> Requests {
        let source = self.source(name);
        super::requests(&source, 0..source.len())
    }
}
