//! What we tell the user at capture, and the receiver in the manifest.

use std::fmt::Display;

use crate::archive::manifest::{Effect, Warning};
use crate::text::printable;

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
