//! Results go to stdout and all else to stderr. A closed stream is never an error, and no text
//! that passes through here can drive the terminal.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use indicatif::ProgressBar;
use serde::Serialize;

use crate::text::printable_lines;

fn write(mut stream: impl Write, text: impl Display) {
    let line = printable_lines(format!("{text}\n").as_bytes());
    let _ = stream.write_all(line.as_bytes());
}

/// Prints lines of the result.
pub fn say(text: impl Display) {
    write(std::io::stdout(), text);
}

/// Prints the result of `--json`.
pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut text = String::new();
    // JSON lets DEL, the C1 controls and direction overrides through, and terminals obey them.
    for c in serde_json::to_string_pretty(value)?.chars() {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                text += &format!("\\u{:04x}", u32::from(c))
            }
            _ => text.push(c),
        }
    }
    let _ = writeln!(std::io::stdout(), "{text}");
    Ok(())
}

pub fn note(text: impl Display) {
    write(std::io::stderr(), format_args!("linkrepro: {text}"));
}

pub fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}

pub fn error(text: impl Display) {
    note(format_args!("error: {text}"));
}

/// A spinner on a terminal, and nothing elsewhere. It goes when it is dropped.
pub fn progress(message: &str) -> ProgressBar {
    let bar = ProgressBar::new_spinner().with_message(message.to_owned());
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar
}

/// Reads the value of a flag such as `--timeout`.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let positive = text.parse().ok().filter(|seconds: &f64| *seconds > 0.0);
    positive
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or_else(|| "expected a number of seconds above 0".to_owned())
}
