//! Finding, running and confining a linker, and what came of running it.

mod confine;
mod host;
mod job;
mod log;
pub mod messages;
mod outcome;
mod query;

pub use confine::Confinement;
pub use host::{catch_interrupts, interrupted};
pub use job::{Finished, Job, Streams};
pub use outcome::{Ending, Fingerprint, Outcome, Section};
pub use query::{ask, version};
