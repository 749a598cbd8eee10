//! From a linker's command line to a [`Link`]: its arguments in order, each with a role.

mod kind;
mod link;
mod role;

pub use kind::Kind;
pub use link::{Arg, Invocation, Link};
pub use role::Role;
