//! `linkrepro inspect`.

mod support;

use support::Scratch;

#[test]
fn a_linkers_own_archive_is_summarised() {
    let Some(scratch) = Scratch::with(&["clang", "ld.lld", "llvm-ar"]) else {
        return;
    };
    scratch.ok(
        r"obj a.o 'int _start(){return 0;}'; llvm-ar rcs libz.a a.o; cp libz.a $'\e[2J.a'
        ld.lld a.o -L. -lz ./*J.a --gc-sections --reproduce=r.tar",
    );
    let summary = scratch.ok("linkrepro inspect r.tar");
    summary
        .says("ld.lld, ")
        .says("LLD")
        .says("3 files")
        .says("no manifest");
    summary.says(r"\u{1b}[2J.a").never_says("\x1b");
    scratch
        .ok("linkrepro inspect r.tar --why a.o")
        .says("on the command line");
    scratch
        .exits(2, "linkrepro inspect r.tar --why libz.a")
        .says("does not record why");
    scratch
        .exits(1, "linkrepro inspect r.tar --why z.a")
        .says("no input is called z.a");
}
