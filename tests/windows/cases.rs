//! Each case of `fixtures/roundtrip/coff`, from one system to the other.

use crate::Windows;
use crate::support::FIXTURES;

/// The Windows LLD has no XML library, and would run Microsoft's `mt.exe`.
const NEEDS_MT: &str = "manifest-input";

/// Reads a case, and leaves its command in `argv` and `$PWD`. Its inputs are below `$W`.
const SET_UP: &str = r#"
    top=$W W=$W/work && mkdir work && cd work
    link() { argv=("$@"); }
    output() { :; }
    view() { :; }
    fails() { expected=1; }
    expected=0
    source "$FIXTURES/roundtrip/coff/$name.sh"
    # captures LINKREPRO: and then removes the inputs.
    captures() {
      local status=0
      "$1" capture -o "$2" -- "${argv[@]}" || status=$?
      [[ $status == "$expected" ]]
      cd "$top" && rm -r work
      unset LINK _LINK_ LIB SOURCE_DATE_EPOCH
    }"#;

fn each_case(skipped: &[&str], script: &str) {
    let files = std::fs::read_dir(format!("{FIXTURES}/roundtrip/coff")).unwrap();
    let name = |path: std::path::PathBuf| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let mut names: Vec<_> = files.map(|file| name(file.unwrap().path())).collect();
    names.retain(|name| !skipped.contains(&name.as_str()));
    names.sort();
    assert!(!names.is_empty());
    let failure = |name: &String| {
        let ran = Windows::new().run(&format!("name={name}{SET_UP}\n{script}"));
        (ran.code != 0).then(|| format!("--- {name}\n{}{}", ran.stdout, ran.stderr))
    };
    let failures: String = names.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
#[ignore = "needs scripts/test-windows"]
fn captured_on_linux_they_replay_on_windows() {
    each_case(
        &[NEEDS_MT],
        r#"captures linkrepro "$top/repro.tar"
           win replay repro.tar"#,
    );
}

#[test]
#[ignore = "needs scripts/test-windows"]
fn captured_on_windows_they_replay_on_both() {
    each_case(
        &[NEEDS_MT],
        r#"argv=("${argv[@]//"$W"/"$D\\work"}")
           for name in LINK _LINK_ LIB; do
             [[ ! -v $name ]] || export "$name=${!name//"$W"/"$D\\work"}"
           done
           captures win "$D\\repro.tar"
           replays repro.tar"#,
    );
}
