//! What we tell the user at capture, and the receiver in the manifest.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::text::printable;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub effect: Effect,
    pub message: String,
}

/// What a warning means for a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// The replay will differ, or may.
    ReplayDiffers,
    /// A mapped path reaches the output, so the outputs can be compared only in part.
    PathInOutput,
    #[serde(other)]
    None,
}

impl Warning {
    /// `cause` goes on from the name, as in "a.o" "changed during the link".
    pub fn differs(name: &[u8], cause: impl Display) -> Self {
        Self {
            effect: Effect::ReplayDiffers,
            message: format!("the replay may differ: {} {cause}", printable(name)),
        }
    }

    pub fn path_in_output(name: &[u8], cause: impl Display) -> Self {
        let name = printable(name);
        Self {
            effect: Effect::PathInOutput,
            message: format!("the replay's output will hold another path for {name}: {cause}"),
        }
    }
}
