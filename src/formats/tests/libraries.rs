use bstr::ByteSlice;

use super::Folder;
use crate::formats::{Source, library, requests};

const MEMBERS: [&str; 3] = ["a.o", "a member with a long name.o", "odd"];
const MAKE: &str = r#"obj a.o '#pragma comment(lib, "m")
    int a;'; obj 'a member with a long name.o' 'int b;'; printf odd >odd
    set -- a.o 'a member with a long name.o' odd"#;

#[test]
fn members_of_every_dialect_are_the_files_that_went_in() {
    let Some(folder) = Folder::with(&["clang", "llvm-ar", "ar"]) else {
        return;
    };
    for archiver in [
        "ar rc",
        "ar rcS",
        "llvm-ar --format=gnu rc",
        "SYM64_THRESHOLD=1 llvm-ar rc",
        "llvm-ar --format=bsd rc",
        "llvm-ar --format=coff rc",
        "llvm-ar --format=bigarchive rc",
    ] {
        folder.run(&format!("{MAKE}; rm -f x.a; {archiver} x.a \"$@\""));
        let source = folder.source("x.a");
        let members = library::members(&source);
        assert_eq!(members.len(), MEMBERS.len(), "{archiver}");
        for (member, name) in members.iter().zip(MEMBERS) {
            assert_eq!(member.name, name, "{archiver}");
            assert_eq!(source.read(member.data.clone()).unwrap(), folder.read(name));
        }
        assert_eq!(
            requests(&source, members[0].data.clone()).dependent_libraries,
            ["m"]
        );

        let cut = folder.read("x.a")[..members[1].data.end as usize + 9].to_vec();
        assert_eq!(
            library::members(&Source::bytes(cut)),
            members[..2],
            "{archiver}"
        );
    }
}

#[test]
fn llvm_lib_lists_the_same_members() {
    let Some(folder) = Folder::with(&["clang", "llvm-lib"]) else {
        return;
    };
    for option in ["", "/llvmlibthin", "/machine:arm64ec"] {
        let target = if option.contains("arm") {
            "arm64ec"
        } else {
            "x86_64"
        };
        let listed = folder.run(&format!(
            "for f in a.obj sub/a-name-of-more-than-16.obj; do obj $f 'int a;' --target={target}-windows-msvc; done
            llvm-lib {option} /out:x.lib a.obj sub/*.obj; llvm-ar t x.lib"
        ));
        let members = library::members(&folder.source("x.lib"));
        let names: Vec<_> = members
            .iter()
            .map(|member| member.name.to_string())
            .collect();
        assert_eq!(names, listed.lines().collect::<Vec<_>>(), "{option}");
    }
}

#[test]
fn a_renamed_thin_archive_links_through_its_index() {
    let linkers = ["ld.bfd", "ld.gold", "ld.lld"];
    let Some(folder) = Folder::with(&["clang", "llvm-ar", "ld.bfd", "ld.gold", "ld.lld"]) else {
        return;
    };
    for (archiver, second, linkers) in [
        ("ar", "b.o", &linkers[..]),
        ("llvm-ar", "b.o", &linkers),
        ("SYM64_THRESHOLD=1 llvm-ar", "b.o", &linkers),
        ("ar", "nested.a", &linkers[..2]),
    ] {
        folder.run(&format!(
            "rm -rf ./*; obj main.o 'extern int a, b, c; int _start() {{ return a + b + c; }}'
            obj old/a.o 'int a;'; obj old/b.o 'int b;'; obj c.o 'int c;'; obj unused.o 'int u;'
            ar rc old/nested.a unused.o old/b.o; {archiver} rcT x.a old/a.o old/{second} c.o
            mv old 'a much longer name'"
        ));
        let moved = |name: &[u8]| {
            name.starts_with(b"old")
                .then(|| name.replace("old", "a much longer name").into())
        };
        folder.write(
            "x.a",
            library::rename_thin(&folder.source("x.a"), moved, Vec::new()).unwrap(),
        );
        let members = library::members(&folder.source("x.a"));
        let names: Vec<_> = members
            .iter()
            .map(|member| member.name.to_string())
            .collect();
        assert_eq!(
            names,
            [
                "a much longer name/a.o",
                &format!("a much longer name/{second}"),
                "c.o"
            ]
        );
        assert!(members.iter().all(|member| member.data.is_empty()));
        for linker in linkers {
            folder.run(&format!("{linker} main.o x.a"));
        }
    }
    let error = library::rename_thin(&folder.source("x.a"), |_| Some("a\nb".into()), Vec::new())
        .unwrap_err();
    assert!(error.to_string().contains("cannot hold the path"));
    assert!(
        library::rename_thin(&Source::bytes(b"!<arch>\n".into()), |_| None, Vec::new()).is_err()
    );
}

#[test]
fn a_thin_member_may_be_named_like_an_index() {
    let header = |name: &str, size: usize| format!("{name:48}{size:<10}`\n");
    let bytes = format!(
        "!<thin>\n{}__.SYMDEF1/\n{}",
        header("//", 12),
        header("/0", 7)
    );
    let members = library::members(&Source::bytes(bytes.clone().into()));
    assert!(matches!(&members[..], [only] if only.name == "__.SYMDEF1"));
    crate::formats::fuzz::thin(bytes.as_bytes());
}
