//! `linkrepro profile`, one file per subcommand.

mod body;
mod check;
mod convert;
mod demangle;
mod files;
mod show;

use super::Status;

/// Show, convert and check LLVM sample profiles
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkrepro profile check app.prof")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Show(show::Args),
    Convert(convert::Args),
    Check(check::Args),
}

pub(super) fn run(args: Args) -> anyhow::Result<Status> {
    match args.command {
        Command::Show(args) => show::run(args),
        Command::Convert(args) => convert::run(args),
        Command::Check(args) => check::run(args),
    }
}
