//! Finding the options that load or run code. Plugins have a file of their own.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::outputs::is_inside;
use crate::command::{self, Arg, Kind, Link, Quoting, Role};
use crate::linker::Installed;
use crate::text::{self, printable};

pub const ADVICE: &str = "if you trust the archive's sender, add --trust";

/// The most files of LLVM options that one link may read, counting each time.
const MOST_OPTION_FILES: usize = 100;

/// Fails unless we have seen all of the link's arguments, and none runs code.
pub fn check(link: &Link, linker: &Installed) -> Result<()> {
    check_args(link)?;
    // The archive names the kind, so it must not choose the rules for a linker that we don't know.
    if linker.kind.is_none() {
        for kind in [Kind::Lld, Kind::Bfd, Kind::Mold, Kind::LldLink] {
            check_args(&command::parse_response(kind, &link.cwd))?;
        }
    }
    Ok(())
}

fn check_args(link: &Link) -> Result<()> {
    if let Some(gap) = link.gaps.first() {
        bail!("its arguments cannot all be checked: {gap}; {ADVICE}");
    }
    let mut budget = MOST_OPTION_FILES;
    link.args
        .iter()
        .try_for_each(|arg| check_arg(arg, &link.cwd, &mut budget))
}

fn check_arg(arg: &Arg, root: &Path, budget: &mut usize) -> Result<()> {
    match arg.role {
        Role::RunsCode => bail!("`{}` loads or runs code; {ADVICE}", typed(arg)),
        Role::LlvmOptionFile => check_option_file(&arg.value, root, budget)
            .with_context(|| format!("in {}", printable(&arg.value))),
        _ => Ok(()),
    }
}

fn check_option_file(name: &[u8], root: &Path, budget: &mut usize) -> Result<()> {
    let path = root.join(text::path(name));
    if !is_inside(root, &path) {
        bail!("this file of options is outside the archive; {ADVICE}");
    }
    let Some(left) = budget.checked_sub(1) else {
        bail!(
            "the link reads more than {MOST_OPTION_FILES} files of LLVM options, or they form a loop"
        );
    };
    *budget = left;
    if !path.is_file() {
        return Ok(());
    }
    // LLVM uses the quoting of the system that it runs on.
    let quoting = if cfg!(windows) {
        Quoting::Windows
    } else {
        Quoting::Gnu
    };
    for word in command::read_response_file(quoting, &path)? {
        match word.strip_prefix(b"@") {
            Some(nested) => check_option_file(nested, root, budget)?,
            None => check_arg(&command::llvm_option(&word), root, budget)?,
        }
    }
    Ok(())
}

pub fn typed(arg: &Arg) -> String {
    printable(&bstr::join(" ", arg.words()))
}
