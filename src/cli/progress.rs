//! A spinner for long work. The usual crates need libm, and loading that delays every wrapped link.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::text::printable;

const TICK: Duration = Duration::from_millis(120);
const FRAMES: [char; 4] = ['|', '/', '-', '\\'];

/// A line on stderr if that is a terminal, and nothing elsewhere. It goes when it is dropped.
pub struct Spinner(Option<(Sender<String>, JoinHandle<()>)>);

impl Spinner {
    pub fn start(message: impl Into<String>) -> Self {
        let is_dumb = || std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if !io::stderr().is_terminal() || is_dumb() {
            return Self(None);
        }
        let (sender, messages) = mpsc::channel();
        let mut message = message.into();
        let spin = move || {
            let mut line = Line::default();
            for frame in FRAMES.iter().cycle() {
                match messages.recv_timeout(TICK) {
                    Ok(next) => message = next,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                line.draw(&format!("{frame} {message}"));
            }
            line.draw("");
        };
        let thread = thread::Builder::new().spawn(spin);
        Self(thread.ok().map(|thread| (sender, thread)))
    }

    pub fn is_shown(&self) -> bool {
        self.0.is_some()
    }

    pub fn set_message(&self, message: String) {
        if let Some((sender, _)) = &self.0 {
            let _ = sender.send(message);
        }
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

/// Drawn with spaces and a carriage return alone, which every console understands.
#[derive(Default)]
struct Line {
    columns: usize,
}

impl Line {
    fn draw(&mut self, text: &str) {
        let size = terminal_size::terminal_size_of(io::stderr());
        let width = size.map_or(80, |(width, _)| width.0.into());
        let _ = io::stderr().write_all(self.replace(text, width).as_bytes());
    }

    /// What puts `text` in the last one's place. A line that wrapped could not be replaced.
    fn replace(&mut self, text: &str, width: usize) -> String {
        let (mut shown, mut columns) = (String::new(), 0);
        for c in printable(text.as_bytes()).chars() {
            // At the most.
            let needs = if c.is_ascii() { 1 } else { 2 };
            if columns + needs >= width {
                break;
            }
            shown.push(c);
            columns += needs;
        }
        match std::mem::replace(&mut self.columns, columns) {
            0 => shown,
            last => format!("\r{}\r{shown}", " ".repeat(last)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_fits_the_terminal_and_leaves_nothing_behind() {
        let mut line = Line::default();
        assert_eq!(line.replace("", 8), "");
        assert_eq!(line.replace("reading a.prof", 8), "reading");
        assert_eq!(line.replace("\x1b日本", 10), "\r       \r\\u{1b}日");
        assert_eq!(line.replace("", 10), "\r        \r");
    }
}
