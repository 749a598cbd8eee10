//! Putting a link together from its command line, its response files and its environment.

use std::path::Path;

use bstr::{BString, ByteSlice};

use super::expand::Expander;
use super::quoting::{Lexer, Quoting, split};
use super::syntax::classify;
use super::values::{for_lld_link, llvm_option};
use super::{Arg, Invocation, Kind, Link, Role};
use crate::text;

/// The emulations that put ld.lld in MinGW mode.
const PE_EMULATIONS: [&str; 7] = [
    "i386pe",
    "i386pep",
    "thumb2pe",
    "arm64pe",
    "arm64ecpe",
    "arm64xpe",
    "mipspe",
];

/// The variables that a linker reads.
#[rustfmt::skip]
fn variables(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Lld => &["LLD_REPRODUCE", "LLD_VERSION"],
        Kind::Bfd => &["LD_RUN_PATH", "LD_LIBRARY_PATH", "LDEMULATION", "GNUTARGET"],
        Kind::Gold => &[],
        Kind::Mold => &["MOLD_DEBUG", "MOLD_REPRO"],
        Kind::LldMingw => &["LINK", "_LINK_", "SOURCE_DATE_EPOCH", "LLD_REPRODUCE"],
        Kind::LldLink => &["LIB", "LINK", "_LINK_", "SOURCE_DATE_EPOCH", "VCToolsInstallDir",
                           "VCINSTALLDIR", "LLD_REPRODUCE", "link_repro"],
        Kind::MsvcLink => &["LIB", "LINK", "_LINK_", "link_repro"],
    }
}

/// Reads a command as the linker will. What cannot be followed is in [`Link::gaps`].
pub fn parse(kind: Kind, invocation: &Invocation) -> Link {
    read(kind, invocation, false)
}

/// Reads `@response.txt` in an unpacked archive, and no response file outside it.
pub fn parse_response(kind: Kind, root: &Path) -> Link {
    let invocation = Invocation {
        program: kind.program().into(),
        args: vec!["@response.txt".into()],
        cwd: root.into(),
        ..Invocation::default()
    };
    read(kind, &invocation, true)
}

fn read(mut kind: Kind, invocation: &Invocation, confined: bool) -> Link {
    let has_flavor = kind.is_lld() && invocation.flavor().is_some();
    let (flavor, typed) = invocation.args.split_at(if has_flavor { 2 } else { 0 });
    let typed: Vec<BString> = typed.iter().map(|word| text::bytes(word).into()).collect();
    let mut files = Expander::new(&invocation.cwd, confined);

    // These two options count only where lld sees them before it expands anything.
    let mut early = Vec::new();
    if matches!(kind, Kind::Lld | Kind::LldLink) && needs_early_look(kind, invocation, &typed) {
        early = classify(kind, typed.clone());
    }
    let quoting = early.iter().rfind(|arg| arg.role == Role::Quoting);
    let lexer = match quoting.map(|arg| &arg.value[..]) {
        Some(b"windows") => Lexer::LlvmWindows,
        Some(_) => Lexer::LlvmGnu,
        None => Lexer::of(kind),
    };
    let mingw = selects_mingw(&typed);
    let words = match kind {
        Kind::LldLink if !ignores_environment(&early) => [lld_words(invocation), typed].concat(),
        Kind::MsvcLink => [
            words_of(invocation, "LINK"),
            typed,
            words_of(invocation, "_LINK_"),
        ]
        .concat(),
        _ => typed,
    };
    let words = files.expand(lexer, words);
    if kind == Kind::Lld && mingw.or_else(|| selects_mingw(&words)) == Some(true) {
        kind = Kind::LldMingw;
    }
    let mut args = classify(kind, words);
    if kind == Kind::LldMingw {
        args = with_lld_links_own(args, invocation, &mut files);
    }

    if !confined && args.iter().any(|arg| arg.role == Role::LlvmOptionFile) {
        args = with_llvm_options(args, &mut files);
    }

    keep_generated_profile_name(&mut args);

    let set = |&name: &&str| Some((name.into(), text::bytes(invocation.variable(name)?).into()));
    Link {
        kind,
        program: invocation.program.clone(),
        flavor: flavor.to_vec(),
        cwd: invocation.cwd.clone(),
        args,
        env: variables(kind).iter().filter_map(set).collect(),
        response_files: files.files,
        gaps: files.gaps,
    }
}

/// Whether there is anything for `--rsp-quoting` or `/lldignoreenv` to act on.
fn needs_early_look(kind: Kind, invocation: &Invocation, typed: &[BString]) -> bool {
    typed.iter().any(|word| word.starts_with(b"@"))
        || (kind == Kind::LldLink && !lld_words(invocation).is_empty())
}

/// ld.lld decides by the first `-m` that is a word of its own.
fn selects_mingw(words: &[BString]) -> Option<bool> {
    let pair = words.windows(2).find(|pair| pair[0] == "-m")?;
    Some(PE_EMULATIONS.iter().any(|name| pair[1] == *name))
}

fn ignores_environment(args: &[Arg]) -> bool {
    args.iter().any(|arg| arg.role == Role::IgnoreEnvironment)
}

fn words_of(invocation: &Invocation, variable: &str) -> Vec<BString> {
    let value = invocation.variable(variable).unwrap_or_default();
    split(Quoting::Windows, text::bytes(value))
}

/// What lld-link puts before its command line.
fn lld_words(invocation: &Invocation) -> Vec<BString> {
    [words_of(invocation, "_LINK_"), words_of(invocation, "LINK")].concat()
}

/// MinGW mode ends by calling lld-link, which adds its variables and expands `-Xlink=@file`.
fn with_lld_links_own(typed: Vec<Arg>, invocation: &Invocation, files: &mut Expander) -> Vec<Arg> {
    let mut passed = |words| {
        let words = files.expand(Lexer::LlvmWindows, words).into_iter();
        let words = words.filter(|word| !word.is_empty());
        words.map(|word| for_lld_link(Arg::joined(Role::Other, "-Xlink=", word)))
    };
    let mut args = Vec::with_capacity(typed.len());
    if !ignores_environment(&typed) {
        // MinGW mode always overrides these two, which it would not do to an `-Xlink`.
        let counts = |arg: &Arg| !matches!(arg.role, Role::Output | Role::Machine);
        args.extend(passed(lld_words(invocation)).filter(counts));
    }
    for arg in typed {
        let is_passed = || arg.option().ends_with(b"-Xlink=") || arg.option().ends_with(b"-Xlink");
        if arg.value.starts_with(b"@") && is_passed() {
            args.extend(passed(vec![arg.value]));
        } else {
            args.push(arg);
        }
    }
    args
}

/// Gives each word in a file of LLVM options an argument of its own, since it may name a file.
fn with_llvm_options(typed: Vec<Arg>, files: &mut Expander) -> Vec<Arg> {
    let lexer = Lexer::of(Kind::Lld);
    let mut args = Vec::with_capacity(typed.len());
    for arg in typed {
        let Some(option) = arg
            .before
            .strip_suffix(b"@")
            .filter(|_| arg.role == Role::LlvmOptionFile)
        else {
            args.push(arg);
            continue;
        };
        for word in files.expand(lexer, vec![[b"@", &arg.value[..]].concat().into()]) {
            let inner = llvm_option(&word);
            args.push(Arg {
                lead: arg.lead.clone(),
                before: [option, &inner.before].concat().into(),
                for_plugin: arg.for_plugin,
                ..inner
            });
        }
    }
    args
}

/// With `cs-profile-generate`, the profile's name is only text for the program to write to.
fn keep_generated_profile_name(args: &mut [Arg]) {
    let generates = |arg: &Arg| {
        [&arg.before, &arg.value]
            .iter()
            .any(|part| part.ends_with(b"cs-profile-generate"))
    };
    if args.iter().any(generates) {
        let names_it =
            |arg: &&mut Arg| arg.role == Role::File && arg.option().contains_str("cs-profile-");
        args.iter_mut()
            .filter(names_it)
            .for_each(|arg| arg.role = Role::Other);
    }
}
