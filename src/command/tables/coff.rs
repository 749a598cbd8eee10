//! lld-link and link.exe. Names are in lower case.

use crate::command::Role::*;
use crate::command::table::Takes::*;
use crate::command::table::{Table, by, row};
use crate::command::values;

#[rustfmt::skip]
pub static OPTIONS: Table = Table::new(&[
    row("wholearchive", Optional, Input),
    row("defaultlib", Joined, DefaultLibrary),
    row("def", Joined, Def),
    row("call-graph-ordering-file defarm64native manifestinput natvis stub", Joined, File),
    by("order sectionlayout", Joined, values::at_file),
    by("pdbstream", Joined, values::named_file),
    by("lto-sample-profile", Joined, values::sample_profile),
    by("lto-cs-profile-file", Joined, values::llvm_file),
    row("vfsoverlay", Joined, Overlay),

    row("libpath", Joined, LibraryFolder),
    row("diasdkdir vctoolsdir vctoolsversion winsdkdir winsdkversion winsysroot", Joined, Toolchain),
    row("lldignoreenv", Flag, IgnoreEnvironment),
    row("nodefaultlib", Optional, NoDefaultLibrary),
    row("disallowlib", Joined, NoDefaultLibrary),
    row("start-lib", Flag, StartLib),
    row("end-lib", Flag, EndLib),
    row("machine", Joined, Machine),

    row("out", Joined, Output),
    row("implib linkreprofullpathrsp lto-obj-path manifestfile output-def print-symbol-order",
        Joined, SideOutput),
    row("lldmap map thinlto-index-only --time-trace", Optional, SideOutput),
    row("lldltocache", Joined, OutputFolder),
    row("dwodir", Joined, DwarfFolder),
    row("thinlto-prefix-replace", Joined, MovesOutputs),
    row("pdb", Joined, Pdb),
    row("pdbaltpath", Joined, PdbAltPath),
    row("debug", Optional, Debug),
    row("dll", Flag, Shared),
    by("driver", Optional, values::driver),
    row("timestamp", Joined, Timestamp),
    row("brepro", Flag, Timestamp),

    by("mllvm", Joined, values::llvm),
    row("thinlto-distributor thinlto-remote-compiler", Joined, RunsCode),
    row("--rsp-quoting", Joined, Quoting),
    row("reproduce", Joined, Reproduce),
    row("linkrepro", Joined, ReproduceFolder),
    // lld-link lacks this one, but we answer it for both linkers.
    row("linkreprotarget", Joined, ReproduceTarget),
    row("? help --version", Flag, Query),

    row("align aligncomm alternatename arm64xsameaddress base debugtype delay delayload entry
         errorlimit errorreport exclude-symbols export failifmismatch filealign guard guardsym heap
         idlout ignore ilk include includeglob includeoptional lldemit lldltocachepolicy ltcgout
         manifestdependency manifestuac mapinfo maxilksize merge opt osversion pdbpagesize
         pdbsourcepath pdbstripped section stack subsystem swaprun thinlto-distributor-arg
         thinlto-object-suffix-replace thinlto-remote-compiler-arg
         thinlto-remote-compiler-prepend-arg threads --time-trace-granularity tlbid tlbout version
         wrap", Joined, Other),
    row("allowbind allowisolation appcontainer assemblydebug auto-import build-id
         call-graph-profile-sort cetcompat cetcompatstrict cetdynamicapisinproc
         cetipvalidationrelaxed --color-diagnostics demangle dependentloadflag dynamicbase
         emittoolversioninfo fat-lto-objects fixed force functionpadmin highentropyva
         hotpatchcompatible incremental inferasanlibs integritycheck largeaddressaware
         lld-allow-duplicate-weak lldsavetemps ltcg lto-pgo-warn-mismatch manifest nxcompat
         prefetch-inputs runtime-pseudo-reloc safeseh stdcall-fixup tsaware verbose wx",
        Optional, Other),
    row("editandcontinue emitpogophaseinfo exclude-all-symbols export-all-symbols fastfail ignoreidl
         kernel kill-at lib link lldmingw lto-cs-profile-generate --no-color-diagnostics
         nocoffgrpinfo nodbgdirmerge noentry noexp noimplib nologo noseh novcfeature pdbcompress
         print-search-paths profile release summary thinlto-emit-imports-files throwingnew time",
        Flag, Other),
]);

/// What Microsoft documents for link.exe, where lld-link lacks or ignores it.
#[rustfmt::skip]
pub static MICROSOFT: Table = Table::new(&[
    by("base", Joined, values::base),
    row("assemblylinkresource assemblymodule keyfile pgd sourcelink spdin winmdkeyfile", Joined, File),
    by("assemblyresource", Joined, values::file_and_more),
    by("midl", Joined, values::at_file),
    by("useprofile", Optional, values::read_database),
    by("genprofile fastgenprofile", Optional, values::written_database),
    row("idlout ilk ltcgout pdbstripped spd tlbout winmdfile", Joined, SideOutput),
    row("cgthreads clrimagetype clrthreadattribute keycontainer winmdkeycontainer", Joined, Other),
    row("clrsupportlasterror clrunmanagedcodecheck delaysign dynamicdeopt manifestuac winmd
         winmddelaysign", Optional, Other),
    row("noassembly nofunctionpadsection pogosafemode spdembed spgo", Optional, Other),
]);
