//! `linkrepro replay`.

use super::Status;

#[derive(clap::Args)]
pub struct Args {}

pub(super) fn run(_: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`replay` is not implemented")
}
