//! Shims, and the variables by which `run` reaches a build's links.

use crate::Windows;

const OBJECTS: &str = "
    obj good.obj 'int main() { return 0; }'
    obj bad.obj 'int nowhere(); int main() { return nowhere(); }'";

#[test]
#[ignore = "needs scripts/test-windows"]
fn a_shim_is_a_program_that_links_as_the_real_one_does() {
    let w = Windows::new();
    w.ok(OBJECTS);
    let ran = w.ok(r#"
        win shim 'my shims' --dir repros --when failure
        win shim 'my shims' --dir repros --when failure
        test ! -L 'my shims/lld-link.exe'
        test "$(head -c2 'my shims/lld-link.exe')" = MZ
        wine lld-link good.obj /entry:main /Brepro /out:app.exe && mv app.exe bare.exe
        wine 'my shims\LLD-LINK.EXE' good.obj /entry:main /Brepro /out:app.exe
        cmp app.exe bare.exe
        batch "set PATH=$D\\my shims;%PATH%" 'lld-link bad.obj /entry:main /out:one.exe' 'echo status %errorlevel%' \
          'linkrepro-launcher lld-link bad.obj /entry:main /out:two.exe' 'echo launcher %errorlevel%' 'exit 0'
        rm ./*.obj
        replays repros/one*
        win report repros"#);
    ran.says("status 1").says("launcher 1");
    ran.says("2 links failed, with 1 distinct error");
}

#[test]
#[ignore = "needs scripts/test-windows"]
fn run_hooks_path_cmake_and_cargo() {
    let w = Windows::new();
    w.ok(OBJECTS);
    // The lines call the linker as each tool does with its variable.
    let ran = w.exits(
        3,
        r#"
        real="${WINEPATH##*;}/lld-link.exe"
        printf '%s\r\n' '@echo off' \
          'lld-link good.obj /entry:main /out:fine.exe' \
          'lld-link bad.obj /entry:main /out:path.exe' \
          "\"%CMAKE_C_LINKER_LAUNCHER%\" \"$real\" bad.obj /entry:main /out:cmake.exe" \
          '"%CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER%" bad.obj /entry:main /out:cargo.exe' \
          'exit 3' >build.cmd
        CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER=$real win run --dir repros -- '.\build'"#,
    );
    ran.says("saw 4 links, of which 3 failed; kept 3 archives");
    w.ok("rm fine.exe ./*.obj
          for name in path cmake cargo; do win replay repros/$name*; done");
}

#[test]
#[ignore = "needs scripts/test-windows"]
fn run_finds_link_exe_on_the_path_that_rustc_gives_it() {
    let w = Windows::new();
    w.ok(OBJECTS);
    // lld-link plays link.exe, in a folder that only the link's own PATH has.
    let ran = w.exits(1, r#"
        linkers=${WINEPATH##*;Z:}
        mkdir vc && cp "$linkers/lld-link.exe" vc/link.exe && ln -s "$linkers/zig.exe" vc
        printf '%s\r\n' "@set PATH=$D\\vc;%PATH%" \
          '@"%CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER%" /NOLOGO bad.obj /ENTRY:main /OUT:app.exe' \
          '@exit %errorlevel%' >build.cmd
        win run --dir repros -- cmd /c build.cmd"#);
    ran.says("kept 1 archive");
    w.ok("rm ./*.obj; replays repros/*");
}

#[test]
#[ignore = "needs scripts/test-windows"]
fn a_driver_is_led_to_a_shim() {
    let w = Windows::new();
    let ran = w.ok(r#"
        put main.c 'int main() { return 0; }'
        compile=(clang-cl --target=x86_64-pc-windows-msvc /Zl -fuse-ld=lld main.c)
        win capture -o repro.tar -- "${compile[@]}" /link /entry:main
        rm main.exe
        replays repro.tar
        win shim shims --dir repros lld-link
        wine "${compile[@]}" "/clang:-B$D\\shims" /link /entry:main
        win replay repros/*"#);
    ran.never_says("may differ");
}
