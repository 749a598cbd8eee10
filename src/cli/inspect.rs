//! `linkrepro inspect`.

mod summary;
mod why;

use std::ffi::OsString;
use std::path::PathBuf;

use self::summary::Summary;
use super::{Status, output};
use crate::archive;
use crate::text::Text;

/// Summarise an archive on one screen, or say why a file is in it
///
/// Unpacks nothing and checks no hashes: `verify` does that.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  linkrepro inspect repro.tar
  linkrepro inspect repro.tar --why libc_nonshared.a")]
pub struct Args {
    /// A .tar, .tar.gz or .tar.zst, or an unpacked folder
    archive: PathBuf,
    /// Print the chain that pulled in a file: its original path, its path in the archive, or the
    /// end of either. Exits 1 if there is no such file
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    why: Option<OsString>,
    /// Print the result as JSON, with nothing left out
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args) -> anyhow::Result<Status> {
    let progress = output::progress("reading");
    let listing = archive::list(&args.archive);
    progress.finish_and_clear();
    let listing = listing?;
    let summary = Summary::of(&listing);
    match args.why {
        Some(file) => return why::run(&summary, &Text::of(file), args.json),
        None if args.json => output::json(&summary)?,
        None => summary.print(),
    }
    Ok(Status::Yes)
}
