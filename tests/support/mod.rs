//! A scratch folder in which a test runs shell commands as a user would.
#![allow(dead_code)]

pub mod tools;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const LINKREPRO: &str = env!("CARGO_BIN_EXE_linkrepro");
pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");

pub struct Scratch {
    /// The folder's real path, which commands have as `$W`.
    pub root: PathBuf,
    _folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Ran {
    /// As a shell gives it: 128 and up for a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    /// None, and the test is skipped by name, if one of `programs` is absent.
    pub fn with(programs: &[&str]) -> Option<Self> {
        if tools::lacks(&["bash"]) || tools::lacks(programs) {
            return None;
        }
        let folder = tempfile::tempdir().unwrap();
        Some(Self {
            root: folder.path().canonicalize().unwrap(),
            _folder: folder,
        })
    }

    /// `bash -e` here, with `linkrepro` and LLVM on `PATH`, and `obj` and `put` from the prelude.
    pub fn command(&self, script: &str) -> Command {
        let mut path = Path::new(LINKREPRO)
            .parent()
            .unwrap()
            .as_os_str()
            .to_owned();
        path.push(":");
        path.push(tools::search_path());
        let script = format!("source \"$FIXTURES/roundtrip/prelude.sh\"\n{script}");
        // A runner in the background ignores SIGINT, and its children would too.
        let mut command = Command::new("env");
        command
            .args(["--default-signal=INT,QUIT", "bash", "-ec", &script])
            .current_dir(&self.root);
        command.env_clear().stdin(Stdio::null());
        for name in ["HOME", "CARGO_HOME", "RUSTUP_HOME"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command.env("PATH", path).env("LC_ALL", "C");
        command.env("W", &self.root).env("FIXTURES", FIXTURES);
        command
    }

    #[must_use]
    pub fn run(&self, script: &str) -> Ran {
        // The `exit` keeps bash from handing its process to the last command.
        let done = self.command(&format!("{script}\nexit")).output().unwrap();
        Ran {
            code: done.status.code().expect("bash exits"),
            stdout: String::from_utf8_lossy(&done.stdout).into(),
            stderr: String::from_utf8_lossy(&done.stderr).into(),
        }
    }

    /// Runs a script that must succeed.
    #[track_caller]
    pub fn ok(&self, script: &str) -> Ran {
        self.exits(0, script)
    }

    #[track_caller]
    pub fn exits(&self, code: i32, script: &str) -> Ran {
        let ran = self.run(script);
        assert_eq!(ran.code, code, "{script}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }
}

impl Ran {
    /// Asserts that stdout or stderr has `text`.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.all().contains(text), "no {text:?} in\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.all().contains(text), "{text:?} in\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{}", self.all()))
    }

    fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}
