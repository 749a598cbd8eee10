//! Traced programs, from `fixtures/lbr`.
#![allow(dead_code)]

use crate::support::Scratch;

/// Starts a script that calls the functions of `make-samples`.
pub const LBR: &str = "source \"$FIXTURES/lbr/make-samples\"\n";

/// A folder in which `workloads` are built, traced and given to llvm-profgen.
pub fn traced(workloads: &str) -> Option<Scratch> {
    let scratch = Scratch::with(&["clang", "ld.lld", "llvm-profgen", "opt"])?;
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        eprintln!("skipped: the tracer needs Linux on x86-64");
        return None;
    }
    scratch.ok(&format!(
        "{LBR}for name in {workloads}; do workload $name; done"
    ));
    Some(scratch)
}

/// Defines `split`, which builds split.o of `calls` with each block in a section of its own. clang 22
/// names the whole function in each part's probes and then cannot assemble them, so this names the part.
pub const SPLIT: &str = r#"split() {
    clang "${cflags[@]}" -S -fbasic-block-sections=all "$lbr/calls.c" -o - |
      awk -F: '/^[a-z][^ ]*:/ { part = $1 } /\.pseudoprobe/ { sub(/[^ ]*$/, part) } 1' >split.s
    clang -c split.s
}
"#;

/// The same numbers on every run.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    pub fn pick<'a, T>(&mut self, all: &'a [T]) -> &'a T {
        &all[self.below(all.len())]
    }

    /// A few bytes overwritten, and at times the end cut off.
    pub fn damage(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        for _ in 0..=self.below(8) {
            let (at, any) = (self.below(bytes.len()), self.below(256) as u8);
            bytes[at] = *self.pick(&[0, 1, 0x7f, 0x80, 0xff, any]);
        }
        if self.below(20) == 0 {
            bytes.truncate(self.below(bytes.len()));
        }
        bytes
    }
}
