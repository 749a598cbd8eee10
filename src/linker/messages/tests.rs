use proptest::prelude::*;

use super::*;

/// Each error as `headline|detail|detail`.
fn read(kind: Kind, log: &str) -> Vec<String> {
    let joined = |error: Message| bstr::join("|", [error.headline].iter().chain(&error.details));
    errors_of(kind, log.as_bytes())
        .into_iter()
        .map(|error| joined(error).as_bstr().to_string())
        .collect()
}

#[test]
fn lld_and_mold() {
    let log = "ld.lld: warning: w\n>>> in a.o\nld.lld: a.o\n\
        C:\\My LLVM\\lld-link.exe: error: undefined symbol: f\r\n>>> referenced by a.obj\r\n\r\n\
        mold: fatal: library not found: x\nerror: bare\nLLVM ERROR: out of memory\n";
    assert_eq!(
        read(Kind::Lld, log),
        [
            "undefined symbol: f|>>> referenced by a.obj",
            "library not found: x",
            "bare",
            "LLVM ERROR: out of memory"
        ]
    );
}

#[test]
fn gnu_ld() {
    let log = "/usr/bin/ld: warning: a.o: missing .note.GNU-stack section\n/usr/bin/ld: NOTE: deprecated\n\
        /usr/bin/ld: a.o: in function `main':\na.c:(.text+0x1): warning: `gets' is dangerous\n\
        /usr/bin/ld: a.o: in function `main':\na.c:(.text+0x5): undefined reference to `f'\n\
        arm-none-eabi-ld:link.ld:3: syntax error\nld.bfd: cannot find -lx: No such file or directory\n\
        LOAD a.o\n";
    let undefined = "a.c:(.text+0x5): undefined reference to `f'|a.o: in function `main':";
    assert_eq!(
        read(Kind::Bfd, log),
        [
            undefined,
            "link.ld:3: syntax error",
            "cannot find -lx: No such file or directory"
        ]
    );
}

#[test]
fn gold() {
    let log = "ld.gold: error: b.o: multiple definition of 'f'\nld.gold: a.o: previous definition here\n\
        a.o:a.c:function main: error: undefined reference to 'g'\n";
    let twice = "b.o: multiple definition of 'f'|a.o: previous definition here";
    assert_eq!(
        read(Kind::Gold, log),
        [
            twice,
            "a.o:a.c:function main: error: undefined reference to 'g'"
        ]
    );
}

#[test]
fn frames_lose_their_addresses_and_the_handler() {
    let log = "Stack dump:\n0.\tProgram arguments: ld.lld 0x1\n\
        \x20#0 0x00007f01 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (/lib/libLLVM.so+0xf1)\n\
        \x20#1 0x00007f02 (/lib/libc.so.6+0x3c050)\n\
        \x20#2 0x00007f03 lld::elf::f(int, char) (/bin/lld+0x12)\n\
        \x20#3 0x00007f04 g() /src/Writer.cpp:12:3\n\
        4  lld 0x00007f05 h(int) + 54\n5  libc.so.6 0x00007f06\n/bin/lld(_Z1iv+0x1)[0x7f07]\n";
    assert_eq!(
        crash_frames(log.as_bytes()),
        ["lld::elf::f(int, char)", "g()", "h(int)", "_Z1iv"]
    );
}

#[test]
fn a_frame_with_no_name_is_known_by_its_offset() {
    let log = "Stack dump:\n#0 0x7f01 llvm::sys::PrintStackTrace() (/lib/libLLVM.so+0xf1)\n\
        #1 0x7f02 (/lib/libLLVM.so+0xf2)\n#2 0x7f03 (/lib/libc.so.6+0x3c050)\n\
        #3 0x7f04 (/bin/lld+0x12)\n/bin/lld(+0x13)[0x7f05]\n5  lld 0x00007f06\n\
        #6 0x7f07 f() (/bin/lld+0x14)\n#7 0x7f08 (/bin/lld+0x15)\n#8 0x7f09 (/bin/lld+0x16)\n";
    assert_eq!(
        crash_places(log.as_bytes())[2..],
        ["lld+0x12", "lld+0x13", "lld+0xf06", "f()", "lld+0x15"]
    );
}

proptest! {
    #![proptest_config(crate::tools::seeded(256))]

    #[test]
    fn whatever_came_before_an_error_is_found(
        noise in prop::collection::vec(prop::sample::select(vec![
            "ld", ":", ": ", " ", "\n", "error: ", "warning: ", ">>>", "C:\\", " 0x", "(", ")[0x", "#1", "+", "é", "in function `f':",
        ]), 0..30),
    ) {
        let log = noise.concat() + "\nld.lld: error: last";
        prop_assert_eq!(errors_of(Kind::Lld, log.as_bytes()).pop().unwrap().headline, "last");
        prop_assert!(crash_frames(log.as_bytes()).iter().all(|frame| log.as_bytes().contains_str(frame)));
    }
}
