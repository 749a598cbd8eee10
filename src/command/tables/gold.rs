//! GNU gold.

use crate::command::Role::*;
use crate::command::table::Takes::*;
use crate::command::table::{Table, by, row};
use crate::command::values;

#[rustfmt::skip]
pub static OPTIONS: Table = Table::new(&[
    row("l library", Value, Library),
    row("T script", Value, Script),
    row("version-script dynamic-list", Value, SearchedFile),
    row("incremental-base just-symbols retain-symbols-file section-ordering-file", Value, File),
    row("R", Value, SymbolsOrRunPath),

    row("L library-path", Value, LibraryFolder),
    row("Y", Value, DefaultFolders),
    row("sysroot", Value, Sysroot),
    row("rpath", Value, RunPath),
    row("nostdlib", Flag, NoBuiltInFolders),
    row("Bstatic dn static", Flag, Static),
    row("Bdynamic dy", Flag, Dynamic),
    row("n nmagic N --omagic", Flag, Magic),
    row("push-state", Flag, PushState),
    row("pop-state", Flag, PopState),
    row("( start-group", Flag, StartGroup),
    row(") end-group", Flag, EndGroup),
    row("start-lib", Flag, StartLib),
    row("end-lib", Flag, EndLib),
    row("whole-archive no-whole-archive as-needed
         no-as-needed incremental-changed incremental-unchanged incremental-unknown", Flag, InputMode),
    row("b format", Value, Format),
    row("m", Value, Machine),

    row("o output", Value, Output),
    row("Map dependency-file print-symbol-counts", Value, SideOutput),
    row("r i relocatable", Flag, Relocatable),
    row("G shared Bshareable", Flag, Shared),
    row("h soname", Value, Soname),

    row("plugin", Value, Plugin),
    by("plugin-opt", Value, values::plugin),
    row("help version", Flag, Query),
    row("v V", Flag, Version),

    row("F I O e f u y z Tbss Tdata Trodata-segment Ttext Ttext-segment assert auxiliary
         build-id-chunk-size-for-treehash build-id-min-file-size-for-treehash compress-debug-sections
         debug defsym dynamic-linker entry exclude-libs export-dynamic-symbol filter fini fuse-ld
         hash-bucket-empty-fraction hash-style icf icf-iterations incremental-patch init keep-unique
         --oformat optimize orphan-handling rosegment-gap rpath-link section-start sort-section
         spare-dynamic-tags split-stack-adjust-size stub-group-size target2 thread-count
         thread-count-final thread-count-initial thread-count-middle trace-symbol undefined
         unresolved-symbols wrap", Value, Other),
    row("build-id demangle package-metadata plt-align power10-stubs sort-common", Optional, Other),
    row("E M S X d g p q s t x EB EL Qy Bgroup Bno-symbolic Bsymbolic Bsymbolic-functions
         add-needed allow-multiple-definition allow-shlib-undefined apply-dynamic-relocs be8
         check-sections copy-dt-needed-entries cref ctors-in-init-array dc define-common
         detect-odr-violations disable-new-dtags discard-all discard-locals discard-none dp
         dynamic-list-cpp-new dynamic-list-cpp-typeinfo dynamic-list-data eh-frame-hdr emit-relocs
         emit-stub-syms enable-new-dtags error-unresolved-symbols export-dynamic fatal-warnings
         fix-arm1176 fix-cortex-a53-835769 fix-cortex-a53-843419 fix-cortex-a8 fix-v4bx
         fix-v4bx-interworking gc-sections gdb-index gnu-unique incremental incremental-full
         incremental-startup-unchanged incremental-update keep-files-mapped ld-generated-unwind-info
         long-plt map-whole-files merge-exidx-entries mmap-output-file noinhibit-exec pic-executable
         pic-veneer pie plt-localentry plt-static-chain plt-thread-safe posix-fallocate
         preread-archive-symbols print-gc-sections print-icf-sections print-map print-output-format
         relax rosegment secure-plt stats strip-all strip-debug strip-debug-gdb strip-debug-non-line
         strip-lto-sections stub-group-multi target1-abs target1-rel text-reorder threads
         tls-get-addr-optimize tls-optimize toc-optimize toc-sort trace undefined-version verbose
         warn-common warn-constructors warn-drop-version warn-execstack warn-multiple-gp
         warn-search-mismatch warn-shared-textrel warn-unresolved-symbols weak-unresolved-symbols",
        Flag, Other),
    row("no-add-needed no-allow-multiple-definition no-allow-shlib-undefined no-apply-dynamic-relocs
         no-check-sections no-copy-dt-needed-entries no-cref no-ctors-in-init-array no-define-common
         no-demangle no-detect-odr-violations no-eh-frame-hdr no-emit-stub-syms no-enum-size-warning
         no-export-dynamic no-fatal-warnings no-fix-arm1176 no-fix-cortex-a53-835769
         no-fix-cortex-a53-843419 no-fix-cortex-a8 no-gc-sections no-gdb-index no-gnu-unique
         no-incremental no-keep-files-mapped no-keep-memory no-ld-generated-unwind-info no-long-plt
         no-map-whole-files no-merge-exidx-entries no-mmap-output-file no-omagic no-pic-executable
         no-pie no-pipeline-knowledge no-plt-localentry no-plt-static-chain no-plt-thread-safe
         no-posix-fallocate no-power10-stubs no-print-gc-sections no-print-icf-sections no-relax
         no-rosegment no-stub-group-multi no-text-reorder no-threads no-tls-get-addr-optimize
         no-tls-optimize no-toc-optimize no-toc-sort no-undefined no-undefined-version no-warn-common
         no-warn-constructors no-warn-drop-version no-warn-execstack no-warn-mismatch
         no-warn-search-mismatch no-warn-shared-textrel no-wchar-size-warning", Flag, Other),
]);
