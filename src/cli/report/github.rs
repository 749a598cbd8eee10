//! The report for GitHub Actions: annotations on stdout, a step summary and outputs.

use std::fs::OpenOptions;
use std::io::Write;

use anyhow::{Context, Result};

use super::{TOO_LARGE, headline, markdown, message, unreadable};
use crate::cli::output;
use crate::report::{Group, Report};
use crate::text::{Text, count, size};

/// GitHub shows no more annotations for one step.
const MOST_ANNOTATIONS: usize = 10;
/// GitHub drops the whole of a summary over 1 MiB.
const LONGEST_SUMMARY: usize = 1_000_000;

pub fn publish(report: &Report) -> Result<()> {
    output::say(format_args!("{}.", headline(report)));
    for group in report.failures.iter().take(MOST_ANNOTATIONS) {
        output::github_command(annotation(group));
    }
    for file in report.unreadable.iter().take(MOST_ANNOTATIONS) {
        output::github_command(format_args!("warning::{}", escape(&unreadable(file))));
    }
    if !report.failures.is_empty() || !report.unreadable.is_empty() {
        append(
            "GITHUB_STEP_SUMMARY",
            &markdown::render(report, LONGEST_SUMMARY),
        )?;
    }
    let failures = report.failed_links();
    let first = report
        .failures
        .first()
        .map(|group| output::inert(&group.error))
        .unwrap_or_default();
    let archives = failures + report.others.len();
    append(
        "GITHUB_OUTPUT",
        &format!("failures={failures}\narchives={archives}\nfirst-error={first}\n"),
    )
}

fn annotation(group: &Group) -> String {
    let mut lines = message(group);
    let mut title = format!("{} failed", count(group.links.len(), "link"));
    if let Some(link) = group.links.first() {
        title += &format!(": {}", link.output);
        lines.push(format!("{}, {}", link.linker, size(link.size)));
        lines.push(link.replay.clone());
        lines.extend(
            link.warnings
                .iter()
                .map(|warning| format!("Warning: {warning}")),
        );
        lines.extend(
            link.too_large_to_attach
                .then(|| format!("This archive is {TOO_LARGE}.")),
        );
    }
    let title = escape(&title).replace(':', "%3A").replace(',', "%2C");
    format!("error title={title}::{}", escape(&lines.join("\n")))
}

/// For text that is printable already.
fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

/// Adds to the file that a variable names. Outside GitHub there is none.
fn append(variable: &str, text: &str) -> Result<()> {
    let Some(path) = std::env::var_os(variable).filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let file = OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}, which {variable} names", Text::of(&path)))
}
