//! The twin of `linux.rs` for other Unix systems, which do without.

use std::io;
use std::os::fd::OwnedFd;
use std::process::Command;

use rustix::process::{Pid, Resource, Rlimit, setrlimit};

use crate::linker::Confinement;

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

pub fn confinement_gap() -> Option<&'static str> {
    Some("only Linux has Landlock, so the linker is not confined")
}

pub fn confine(_: &mut Command, _: &Confinement) -> io::Result<()> {
    Ok(())
}
