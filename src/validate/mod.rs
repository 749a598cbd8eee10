//! Says whether a link's sample profile can do its job, and if not, why.

mod overview;
mod reading;

use serde::Serialize;

pub use overview::{Overview, percent};
pub use reading::{profile_warning, unsupported};

#[derive(Clone, Debug, Serialize)]
pub struct Warning {
    pub kind: Problem,
    /// What is wrong, and what to do.
    pub message: String,
}

impl Warning {
    fn new(kind: Problem, message: String) -> Self {
        Self { kind, message }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    Missing,
    Invalid,
    /// The recorded linker cannot read it.
    Unsupported,
}
