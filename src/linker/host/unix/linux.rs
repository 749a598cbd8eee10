//! What only Linux offers, Landlock above all.

#[path = "trace.rs"]
mod trace;

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use bstr::ByteSlice;
use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr};
use landlock::{RulesetError, Scope, path_beneath_rules};
use rustix::process::{self, DumpableBehavior, Pid, PidfdFlags, Resource, Rlimit, Signal};

pub use trace::files_used;

use crate::linker::Confinement;

/// The newest rules that we ask for. An older kernel enforces those that it knows.
const RULES: ABI = ABI::V6;

/// A descriptor that becomes readable when `pid` ends.
pub fn exit_notice(pid: Pid) -> Option<OwnedFd> {
    process::pidfd_open(pid, PidfdFlags::empty()).ok()
}

/// A `kill -9` of our group misses a program in a group of its own.
pub fn end_with_us(command: &mut Command) {
    let hook = || {
        let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
        Ok(())
    };
    // SAFETY: the hook makes one system call.
    unsafe { command.pre_exec(hook) };
}

/// A size limit would not stop a core that is piped to a collector.
pub fn forbid_core() {
    let _ = process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
}

/// Each process with its parent.
pub fn processes() -> Vec<(i32, i32)> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let with_parent = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let parent = stat
            .rsplit_once_str(")")?
            .1
            .fields_with(|c| c.is_ascii_whitespace())
            .nth(1)?;
        Some((pid, parent.to_str().ok()?.parse().ok()?))
    };
    entries.filter_map(with_parent).collect()
}

/// What this system lacks to confine a job.
pub fn confinement_gap() -> Option<&'static str> {
    const ASK_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory.
    match unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            0usize,
            0usize,
            ASK_VERSION,
        )
    } {
        ..=0 => Some("this system has no Landlock, so the linker is not confined"),
        1 | 2 => Some("Landlock before Linux 6.2 does not stop the linker from truncating files"),
        _ => None,
    }
}

pub fn confine(command: &mut Command, confinement: &Confinement) -> io::Result<()> {
    let Some(rules) = rules(confinement).map_err(io::Error::other)? else {
        return Ok(());
    };
    let hook = move || {
        // A core could be written outside the folder.
        let _ = process::setrlimit(
            Resource::Core,
            Rlimit {
                current: Some(0),
                maximum: Some(0),
            },
        );
        // SAFETY: none of these calls touches memory.
        let failed = unsafe {
            // Landlock does not govern descriptors that are already open.
            libc::syscall(
                libc::SYS_close_range,
                3,
                libc::c_uint::MAX,
                libc::CLOSE_RANGE_CLOEXEC,
            );
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) != 0
                || libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) != 0
        };
        if failed {
            Err(io::Error::last_os_error())
        } else {
            Ok(())
        }
    };
    // SAFETY: the hook makes system calls only.
    unsafe { command.pre_exec(hook) };
    Ok(())
}

/// None if the kernel has no Landlock.
fn rules(confinement: &Confinement) -> Result<Option<OwnedFd>, RulesetError> {
    let all = AccessFs::from_all(RULES);
    let in_folder = all & !(AccessFs::Execute | AccessFs::MakeChar | AccessFs::MakeBlock);
    let devices = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate;
    let rules = Ruleset::default()
        .handle_access(all)?
        .handle_access(AccessNet::from_all(RULES))?
        .scope(Scope::from_all(RULES))?
        .create()?
        .add_rules(path_beneath_rules(
            &confinement.read,
            AccessFs::from_read(RULES),
        ))?
        .add_rules(path_beneath_rules(["/dev/null"], devices))?
        .add_rules(path_beneath_rules([&confinement.folder], in_folder))?;
    Ok(rules.into())
}
