//! Links that a configure step runs to learn something, and that often fail on purpose.

use std::path::Path;

use bstr::ByteSlice;

use crate::command::{Link, Role};
use crate::formats::script::matches;
use crate::text::bytes;

/// Globs for the whole path of a probe's output.
const OUTPUTS: [&str; 13] = [
    "*/CMakeFiles/CMakeScratch/*",
    "*/CMakeFiles/CMakeTmp/*",
    "*/CMakeFiles/[0-9]*/CompilerId*",
    "*/CMakeFiles/_CMakeLTOTest-*",
    "*/CMakeFiles/FortranCInterface/*",
    "*/CMakeFiles/ShowIncludes/*",
    "*/meson-private/*",
    // Autoconf and libtool.
    "*/conftest",
    "*/conftest.*",
    "*/libconftest.*",
    // The `cc` crate.
    "*/out/flag_check",
    "*/out/flag_check.exe",
    // Kbuild's `try-run`.
    "*/.tmp_[0-9]*/tmp",
];

pub fn is_probe(output: &Path) -> bool {
    let output = bytes(output).replace("\\", "/");
    OUTPUTS.iter().any(|glob| matches(glob.as_bytes(), &output))
}

/// Whether the linker is run only to see which it is: `ld -v`, or `cc -Wl,-v`, which has only the
/// C runtime to link.
pub fn only_identifies(link: &Link) -> bool {
    let unnamed = link
        .last(Role::Output)
        .is_none_or(|name| name == "a.out" || name == "a.exe");
    let is_startup = |name: &bstr::BStr| {
        name.rsplit_str("/")
            .take(1)
            .any(|name| name.contains_str("crt"))
    };
    let others = [Role::Library, Role::Script, Role::MriScript, Role::Def];
    let is_empty = !link.has(Role::Input) && !others.iter().any(|&role| link.has(role));
    let asks = link
        .args
        .iter()
        .any(|arg| arg.words().any(|word| word == "-v" || word == "-V"));
    let is_idle = is_empty || (asks && link.values(Role::Input).all(is_startup));
    link.has(Role::Query) || (unnamed && is_idle && link.gaps.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probes_are_known_by_where_they_write() {
        for (output, probe) in [
            ("/b/CMakeFiles/CMakeScratch/TryCompile-x/cmTC_1", true),
            (r"C:\b\CMakeFiles\3.25.1\CompilerIdC\a.exe", true),
            (r"\\host\share\b\meson-private\tmp1\output.exe", true),
            ("/p/conftest", true),
            ("/p/conftests/app", false),
            ("/b/CMakeFiles/app.dir/device.o", false),
        ] {
            assert_eq!(is_probe(output.as_ref()), probe, "{output}");
        }
    }
}
