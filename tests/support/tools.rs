//! What unit tests and end-to-end tests share: the programs that are their oracles, and their seed.
#![allow(dead_code)]

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};

/// For a property test that tries the same cases on every run, and writes no file.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// `PATH`, with LLVM 22's programs first.
pub fn search_path() -> OsString {
    let rest = std::env::var_os("PATH").unwrap_or_default();
    let llvm = PathBuf::from("/usr/lib/llvm-22/bin");
    std::env::join_paths([llvm].into_iter().chain(std::env::split_paths(&rest))).unwrap()
}

/// A program by name, or any file by its absolute path.
pub fn find(program: &str) -> Option<PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&search_path()).collect();
    let mut places = folders.iter().map(|folder| folder.join(program));
    places.find(|place| cfg!(unix) && place.is_file())
}

/// Whether a missing program is a failure, as it is under `scripts/test`.
pub fn skips_are_failures() -> bool {
    std::env::var_os("LINKREPRO_NO_SKIP").is_some()
}

/// Whether the running test must be skipped for want of a program, which it then says by name.
pub fn lacks(programs: &[&str]) -> bool {
    let Some(absent) = programs.iter().find(|program| find(program).is_none()) else {
        return false;
    };
    assert!(!skips_are_failures(), "{absent} is not installed");
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    // Written directly, because the harness hides what a passing test prints.
    let _ = writeln!(std::io::stderr(), "skipped {test}: no {absent}");
    true
}
