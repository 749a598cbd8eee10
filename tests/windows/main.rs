//! linkrepro.exe and a Windows LLD under wine, beside this system's linkrepro.
//!
//! `scripts/test-windows` prepares what these need, and runs them.

mod builds;
mod cases;
mod commands;
#[path = "../support/lbr.rs"]
mod lbr;
mod paths;
#[path = "../support/mod.rs"]
mod support;

use support::{Ran, Scratch};

const PRELUDE: &str = include_str!("prelude.sh");
/// What the script has set up.
const VARIABLES: [&str; 7] = [
    "LINKREPRO_EXE",
    "WINEPREFIX",
    "WINEPATH",
    "WINEDEBUG",
    "WINEDLLOVERRIDES",
    "LC_ALL",
    "TMPDIR",
];

/// A scratch folder whose scripts have the prelude.
struct Windows(Scratch);

impl Windows {
    fn new() -> Self {
        Self(Scratch::with(&["wine", "clang", "lld-link"]).expect("the script installs these"))
    }

    fn script(body: &str) -> String {
        let export = |name| {
            let value = std::env::var(name).expect("scripts/test-windows runs this test");
            format!("export {name}={}\n", shell_words::quote(&value))
        };
        [&VARIABLES.map(export).concat(), PRELUDE, body].concat()
    }

    fn run(&self, script: &str) -> Ran {
        self.0.run(&Self::script(script))
    }

    #[track_caller]
    fn exits(&self, code: i32, script: &str) -> Ran {
        let ran = self.run(script);
        assert_eq!(ran.code, code, "{script}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    #[track_caller]
    fn ok(&self, script: &str) -> Ran {
        self.exits(0, script)
    }
}
