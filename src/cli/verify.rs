//! `linkrepro verify`.

use std::path::PathBuf;

use serde::Serialize;

use super::{Status, output};
use crate::archive::{self, Refused};
use crate::text::{Text, count};

/// Check that an archive is whole and safe to unpack, without writing anything
///
/// Exits 0 if it is, 1 if it is damaged or refused, and 2 if it could not be read.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkrepro verify repro.tar.gz")]
pub struct Args {
    /// A .tar, .tar.gz or .tar.zst, or an unpacked folder
    archive: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    valid: bool,
    files: usize,
    hashes_checked: bool,
    problems: Vec<String>,
}

pub(super) fn run(args: Args) -> anyhow::Result<Status> {
    let progress = output::progress("verifying");
    let verified = archive::verify(&args.archive);
    progress.finish_and_clear();
    let report = match verified {
        Ok(verified) => Report {
            valid: verified.damage.is_empty(),
            files: verified.files,
            hashes_checked: verified.has_manifest,
            problems: verified.damage,
        },
        Err(error) => Report {
            problems: vec![error.downcast::<Refused>()?.to_string()],
            ..Report::default()
        },
    };
    if args.json {
        output::json(&report)?;
    } else {
        print(&Text::of(&args.archive), &report);
    }
    Ok(report.valid.into())
}

fn print(name: &Text, report: &Report) {
    let files = count(report.files, "file");
    output::say(match (report.valid, report.hashes_checked) {
        (true, true) => format!("{name} is whole: {files}, and every hash matches"),
        (true, false) => {
            format!("{name} is safe to unpack: {files}, but no manifest with hashes to check")
        }
        (false, _) => format!("{name} is damaged or refused:"),
    });
    for problem in &report.problems {
        output::say(format_args!("  {problem}"));
    }
}
