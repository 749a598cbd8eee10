//! The report as text.

use super::{MOST_SHOWN, TOO_LARGE, headline, message, unlisted, unreadable};
use crate::report::Report;
use crate::text::size;

pub fn render(report: &Report) -> String {
    let mut lines = vec![format!("{}.", headline(report))];
    lines.extend(
        report
            .unreadable
            .iter()
            .map(|file| format!("  - {}", unreadable(file))),
    );
    for group in &report.failures {
        lines.push(String::new());
        for (n, line) in message(group).iter().enumerate() {
            lines.push(format!(
                "{} {line}",
                if n == 0 { "error:" } else { "     |" }
            ));
        }
        for link in group.links.iter().take(MOST_SHOWN) {
            lines.push(format!(
                "  - {}: {}, {}",
                link.output,
                link.linker,
                size(link.size)
            ));
            lines.push(format!("    {}", link.replay));
            lines.extend(link.too_large_to_attach.then(|| format!("    {TOO_LARGE}")));
            lines.extend(
                link.warnings
                    .iter()
                    .map(|warning| format!("    warning: {warning}")),
            );
        }
        lines.extend(unlisted(group).map(|more| format!("  - {more}")));
    }
    lines.join("\n")
}
