//! What the flags of several commands share.

use std::time::Duration;

use crate::replay::Options;

#[derive(clap::Args)]
pub struct Replaying {
    /// End a link that takes longer, as a hang [default: the time of a recorded hang]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Allow options that load or run code, and do not confine the linker
    #[arg(long)]
    trust: bool,
}

impl From<Replaying> for Options {
    fn from(Replaying { timeout, trust }: Replaying) -> Self {
        Self {
            timeout,
            trust,
            ..Self::default()
        }
    }
}

/// Reads the value of a flag such as `--timeout`.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let positive = text.parse().ok().filter(|seconds: &f64| *seconds > 0.0);
    positive
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or_else(|| "expected a number of seconds above 0".to_owned())
}
