//! `linkrepro report`.

mod github;
mod junit;
mod markdown;
mod plain;

use std::path::PathBuf;

use super::{Status, output};
use crate::report::{self, Group, Report, Unreadable};
use crate::text::{count, printable};

/// How many links of a group, and lines of its message, the formats for people show.
const MOST_SHOWN: usize = 10;
const TOO_LARGE: &str = "over GitHub's 25 MB for attachments; `linkrepro reduce` can shrink it";

/// Sum up the failed links in a folder of archives, for people or for CI
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkrepro report repros --format markdown > bug.md")]
pub struct Args {
    /// The folder that `run` or `capture` was given as --dir
    dir: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Print the report as JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For a terminal or a CI log
    Text,
    /// Ready for a bug report
    Markdown,
    /// Annotations, a step summary and outputs for GitHub Actions
    Github,
    /// JUnit XML for GitLab and Jenkins
    Junit,
}

pub(super) fn run(args: Args) -> anyhow::Result<Status> {
    let report = report::report(&args.dir)?;
    for file in &report.unreadable {
        output::warn(unreadable(file));
    }
    match args.format {
        _ if args.json => output::json(&report)?,
        Format::Text => output::say(plain::render(&report)),
        Format::Markdown => output::say(markdown::render(&report, usize::MAX)),
        Format::Junit => output::say(junit::render(&report)),
        Format::Github => github::publish(&report)?,
    }
    Ok(Status::Yes)
}

fn headline(report: &Report) -> String {
    let mut text = match report.failed_links() {
        0 => "No archive records a failed link".to_owned(),
        n => format!(
            "{} failed, with {}",
            count(n, "link"),
            count(report.failures.len(), "distinct error")
        ),
    };
    if !report.failures.is_empty() && !report.others.is_empty() {
        text += &format!(
            "; no failure is recorded in {}",
            count(report.others.len(), "archive")
        );
    }
    if !report.unreadable.is_empty() {
        text += &format!(
            "; {} cannot be read",
            count(report.unreadable.len(), "archive")
        );
    }
    text
}

fn unreadable(file: &Unreadable) -> String {
    format!(
        "cannot read {}: {}",
        file.archive,
        printable(file.cause.as_bytes())
    )
}

/// A group's error and the start of its details, as printable lines.
fn message(group: &Group) -> Vec<String> {
    let lines = [&group.error].into_iter().chain(&group.details);
    lines.take(MOST_SHOWN).map(ToString::to_string).collect()
}

/// The line that stands for the links of a group that are not shown.
fn unlisted(group: &Group) -> Option<String> {
    let more = group
        .links
        .len()
        .checked_sub(MOST_SHOWN)
        .filter(|&more| more > 0)?;
    Some(format!("and {}", count(more, "more link")))
}
