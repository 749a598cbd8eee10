//! `linkrepro extract`.

use std::path::PathBuf;

use serde_json::json;

use super::progress::Spinner;
use super::{Status, output};
use crate::archive;
use crate::text::Text;

/// Unpack an archive safely, and check its hashes
///
/// Creates the archive's top folder in DIR and prints its path. Nothing is overwritten, and the
/// folder appears whole or not at all. Exits 1 if its files differ from the manifest.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkrepro extract repro.tar.gz && sh repro/replay.sh")]
pub struct Args {
    /// A .tar, .tar.gz or .tar.zst, or an unpacked folder
    archive: PathBuf,
    /// Where the top folder goes; created if need be
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args) -> anyhow::Result<Status> {
    let progress = Spinner::start("unpacking");
    let unpacked = archive::unpack(&args.archive, &args.dir);
    drop(progress);
    let unpacked = unpacked?;
    let folder = Text::of(args.dir.join(unpacked.root.file_name().unwrap_or_default()));
    if args.json {
        output::json(&json!({
            "folder": folder,
            "files": unpacked.files.len(),
            "problems": unpacked.damage,
        }))?;
    } else {
        output::say(folder);
        for problem in &unpacked.damage {
            output::warn(format_args!("the archive is damaged: {problem}"));
        }
    }
    Ok(unpacked.damage.is_empty().into())
}
