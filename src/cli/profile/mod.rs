//! `linkrepro profile`, one file per subcommand.

mod against;
mod body;
mod check;
mod convert;
mod files;
mod generate;
mod show;

use super::Status;

/// Show, convert, check and generate LLVM sample profiles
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
    Generate(generate::Args),
}

pub(super) fn run(args: Args) -> anyhow::Result<Status> {
    match args.command {
        Command::Show(args) => show::run(args),
        Command::Convert(args) => convert::run(args),
        Command::Check(args) => check::run(args),
        Command::Generate(args) => generate::run(args),
    }
}
