//! `linkrepro verify`.

use super::Status;

#[derive(clap::Args)]
pub struct Args {}

pub(super) fn run(_: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`verify` is not implemented")
}
