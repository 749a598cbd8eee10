//! The linkers that we know.

use serde::{Deserialize, Serialize};

/// A linker, as far as its options and its way of finding files go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    #[serde(rename = "ld.lld")]
    Lld,
    #[serde(rename = "ld.bfd")]
    Bfd,
    #[serde(rename = "ld.gold")]
    Gold,
    #[serde(rename = "mold")]
    Mold,
    /// `ld.lld` with a PE emulation.
    #[serde(rename = "ld.lld-mingw")]
    LldMingw,
    #[serde(rename = "lld-link")]
    LldLink,
    #[serde(rename = "link.exe")]
    MsvcLink,
}

impl Kind {
    /// The usual name of the program.
    pub fn program(self) -> &'static str {
        match self {
            Self::Lld | Self::LldMingw => "ld.lld",
            Self::Bfd => "ld.bfd",
            Self::Gold => "ld.gold",
            Self::Mold => "mold",
            Self::LldLink => "lld-link",
            Self::MsvcLink => "link.exe",
        }
    }

    /// Whether inputs are found by lld-link's rules, so that the archive holds no symlinks.
    pub fn is_coff(self) -> bool {
        matches!(self, Self::LldMingw | Self::LldLink | Self::MsvcLink)
    }

    pub fn is_lld(self) -> bool {
        matches!(self, Self::Lld | Self::LldMingw | Self::LldLink)
    }
}
