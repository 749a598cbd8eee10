//! mold 1.10, with the additions of mold 2.

use crate::command::Role::*;
use crate::command::table::Takes::*;
use crate::command::table::{Table, by, row};
use crate::command::values;

#[rustfmt::skip]
pub static OPTIONS: Table = Table::new(&[
    row("l --library", Value, Library),
    row("T script", Value, Script),
    row("version-script dynamic-list --export-dynamic-symbol-list", Value, SearchedFile),
    row("retain-symbols-file", Value, File),
    by("lto-cs-profile-file", Value, values::llvm_file),
    by("lto-sample-profile", Value, values::sample_profile),

    row("L library-path", Value, LibraryFolder),
    row("sysroot", Value, Sysroot),
    row("chroot", Value, Chroot),
    row("C directory", Value, ChangeFolder),
    row("R rpath", Value, RunPath),
    row("Bstatic dn static", Flag, Static),
    row("Bdynamic dy", Flag, Dynamic),
    row("N --omagic", Flag, Magic),
    row("push-state", Flag, PushState),
    row("pop-state", Flag, PopState),
    row("( start-group", Flag, StartGroup),
    row(") end-group", Flag, EndGroup),
    row("start-lib", Flag, StartLib),
    row("end-lib", Flag, EndLib),
    row("whole-archive no-whole-archive as-needed no-as-needed", Flag, InputMode),
    row("b format", Value, Format),
    row("m", Value, Machine),

    row("o --output", Value, Output),
    row("Map dependency-file lto-obj-path --opt-remarks-filename", Value, SideOutput),
    row("print-gc-sections print-icf-sections separate-debug-file thinlto-index-only",
        Optional, SideOutput),
    row("thinlto-cache-dir", Value, OutputFolder),
    row("thinlto-prefix-replace", Value, MovesOutputs),
    row("r relocatable", Flag, Relocatable),
    row("shared Bshareable", Flag, Shared),
    row("h soname", Value, Soname),

    row("plugin", Value, Plugin),
    by("plugin-opt", Value, values::plugin),
    by("mllvm", Value, values::llvm),
    row("run", Separate, RunsCode),
    row("repro", Flag, Reproduce),
    row("help version", Flag, Query),
    row("v V", Flag, Version),

    row("F I O P e f u y z Tbss Tdata Ttext Ttext-segment audit auxiliary compress-debug-sections
         defsym depaudit dynamic-linker --entry exclude-libs --export-dynamic-symbol filler filter fini
         hash-style icf image-base init lto-partitions lto-pseudo-probe-for-profiling max-cache-size
         --oformat --opt-remarks-format --opt-remarks-hotness-threshold --opt-remarks-passes
         package-metadata physical-image-base require-defined rpath-link section-align section-order
         section-start sort-section spare-dynamic-tags spare-program-headers thinlto-cache-policy
         thinlto-jobs thinlto-object-suffix-replace thread-count trace-symbol --undefined
         --undefined-glob unique unresolved-symbols wrap", Value, Other),
    row("pack-dyn-relocs", Joined, Other),
    row("build-id color-diagnostics shuffle-sections threads", Optional, Other),
    row("E M S X d g n q s w x EB EL Bno-symbolic Bsymbolic Bsymbolic-functions Bsymbolic-non-weak
         Bsymbolic-non-weak-functions allow-multiple-definition allow-shlib-undefined
         apply-dynamic-relocs dc default-symver demangle detach disable-new-dtags disable-verify
         discard-all discard-locals dp dynamic-list-data eh-frame-hdr emit-relocs enable-new-dtags
         error-unresolved-symbols execute-only export-dynamic fatal-warnings fix-cortex-a53-835769
         fix-cortex-a53-843419 fork gc-sections gdb-index ignore-data-address-equality --lto-O0
         --lto-O1 --lto-O2 --lto-O3 lto-cs-profile-generate lto-debug-pass-manager lto-emit-asm nmagic
         no-add-needed no-allow-shlib-undefined no-apply-dynamic-relocs no-build-id
         no-call-graph-profile-sort no-color-diagnostics no-copy-dt-needed-entries no-demangle
         no-detach no-dynamic-linker no-eh-frame-hdr no-export-dynamic no-fatal-warnings no-fork
         no-gc-sections no-gdb-index no-icf no-keep-memory no-legacy-pass-manager
         no-lto-legacy-pass-manager no-nmagic no-omagic no-pic-executable no-pie no-print-gc-sections
         no-print-icf-sections no-quick-exit no-relax no-rosegment no-separate-debug-file no-threads
         no-undefined no-undefined-version no-warn-common no-warn-execstack no-warnings nodefaultlibs
         noinhibit-exec nostdlib --opt-remarks-with-hotness perf pic-executable pie print-dependencies
         print-map quick-exit relax relocatable-merge-sections reverse-sections rosegment save-temps
         secure-plt sort-common start-stop stats strip-all strip-debug thinlto-emit-imports-files
         trace undefined-version verbose warn-common warn-constructors warn-execstack warn-once
         warn-shared-textrel warn-textrel warn-unresolved-symbols", Flag, Other),
]);
