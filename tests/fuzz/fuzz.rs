//! One binary for every target, so that there is one build. `FUZZ_TARGET` names the one to run.
#![no_main]

use std::sync::LazyLock;

use linkrepro::fuzz::{Target, target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    target(&name).unwrap_or_else(|| {
        eprintln!("FUZZ_TARGET={name} is not a target: see src/fuzz.rs");
        std::process::exit(2)
    })
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| TARGET(data));
