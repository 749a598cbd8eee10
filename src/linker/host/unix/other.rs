//! The twin of `linux.rs` for other Unix systems, which do without.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{Pid, Resource, Rlimit, setrlimit};

use crate::linker::{Confinement, Job};

pub fn exit_notice(_: Pid) -> Option<OwnedFd> {
    None
}

pub fn end_with_us(_: &mut Command) {}

pub fn forbid_core() {
    let _ = setrlimit(
        Resource::Core,
        Rlimit {
            current: Some(0),
            maximum: Some(0),
        },
    );
}

pub fn processes() -> Vec<(i32, i32)> {
    Vec::new()
}

/// Nothing is confined here, so nothing needs to know.
pub fn files_used(_: &Job) -> BTreeSet<(PathBuf, Option<PathBuf>)> {
    BTreeSet::new()
}

pub fn confinement_gap() -> Option<&'static str> {
    Some("only Linux has Landlock, so the linker is not confined")
}

pub fn confine(_: &mut Command, _: &Confinement) -> io::Result<()> {
    Ok(())
}
