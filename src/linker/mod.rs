//! Finding, running and confining a linker, and what came of running it.

mod outcome;

pub use outcome::{Ending, Fingerprint, Outcome, Section};
