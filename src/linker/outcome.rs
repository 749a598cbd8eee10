//! What a link did.

use serde::{Deserialize, Serialize};

use crate::text::Text;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub ending: Ending,
    /// The main output of a link that succeeded, if it is a file.
    pub output: Option<Fingerprint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "ending", rename_all = "kebab-case")]
pub enum Ending {
    /// On Windows a crash is an exit too, with the exception's code.
    Exit {
        code: i32,
    },
    Signal {
        signal: i32,
    },
    /// Ended by `--timeout`.
    Hang {
        milliseconds: u64,
    },
}

impl Ending {
    pub fn succeeded(self) -> bool {
        self == Self::Exit { code: 0 }
    }
}

/// An output's hashes, with time stamps, ids and the linker's version stamp masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub sections: Vec<Section>,
}

/// A section, or a part that no section covers, whose name is then in brackets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Section {
    pub name: Text,
    pub size: u64,
    pub hash: String,
}

impl Ending {
    /// Ends this process the same way.
    pub fn imitate(self) -> ! {
        std::process::exit(match self {
            Self::Exit { code } => code,
            Self::Signal { signal } => 128 + signal,
            Self::Hang { .. } => 124,
        })
    }
}
