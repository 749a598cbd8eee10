//! ld.lld in MinGW mode.

use crate::command::Role::*;
use crate::command::table::Takes::*;
use crate::command::table::{Table, by, row};
use crate::command::values;

#[rustfmt::skip]
pub static OPTIONS: Table = Table::new(&[
    row("l", Value, Library),
    by("--lto-sample-profile", Joined, values::sample_profile),
    by("--lto-cs-profile-file", Joined, values::llvm_file),
    row("L", Value, LibraryFolder),
    row("Bstatic dn non_shared static", Flag, Static),
    row("Bdynamic dy call_shared", Flag, Dynamic),
    row("start-group", Flag, StartGroup),
    row("end-group", Flag, EndGroup),
    row("whole-archive no-whole-archive as-needed", Flag, InputMode),
    row("m", Value, Machine),

    row("o", Value, Output),
    row("Map out-implib output-def", Value, SideOutput),
    row("thinlto-index-only", Optional, SideOutput),
    row("thinlto-cache-dir", Joined, OutputFolder),
    row("thinlto-prefix-replace", Joined, MovesOutputs),
    by("pdb", Value, values::mingw_pdb),
    row("shared dll", Flag, Shared),
    row("no-insert-timestamp", Flag, Timestamp),

    row("plugin", Value, Plugin),
    by("plugin-opt", Value, values::plugin),
    by("mllvm", Value, values::llvm),
    by("Xlink", Value, values::for_lld_link),
    row("reproduce", Value, Reproduce),
    row("### help version", Flag, Query),
    row("v", Flag, Version),

    // `--sysroot` and `-rpath` are accepted and ignored.
    row("O e u delayload dependent-load-flag dll-search-prefix entry --error-limit exclude-symbols
         file-alignment heap icf image-base major-image-version major-os-version
         major-subsystem-version minor-image-version minor-os-version minor-subsystem-version
         require-defined rpath section-alignment stack subsystem sysroot thinlto-cache-policy threads
         undefined --undefined-glob wrap", Value, Other),
    row("thinlto-jobs thinlto-object-suffix-replace", Joined, Other),
    row("build-id functionpadmin", Optional, Other),
    row("S s allow-multiple-definition appcontainer demangle disable-auto-image-base
         disable-auto-import disable-dynamicbase disable-high-entropy-va disable-no-seh
         disable-nxcompat disable-reloc-section disable-runtime-pseudo-reloc disable-stdcall-fixup
         disable-tsaware dynamicbase enable-auto-image-base enable-auto-import enable-reloc-section
         enable-runtime-pseudo-reloc enable-stdcall-fixup exclude-all-symbols export-all-symbols
         fat-lto-objects fatal-warnings full-shutdown gc-sections guard-cf guard-longjmp
         high-entropy-va insert-timestamp kill-at large-address-aware --lto-CGO0 --lto-CGO1
         --lto-CGO2 --lto-CGO3 --lto-O0 --lto-O1 --lto-O2 --lto-O3 --lto-cs-profile-generate
         --lto-emit-asm no-allow-multiple-definition no-demangle no-dynamicbase no-fat-lto-objects
         no-fatal-warnings no-gc-sections no-guard-cf no-guard-longjmp no-seh no-undefined nxcompat
         pic-executable sort-common strip-all strip-debug thinlto-emit-imports-files tsaware
         verbose", Flag, Other),
]);
