use clap::CommandFactory;

use crate::{Cli, Status, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "recanon", &mut script);
    ui::print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Status::Clean)
}
