use crate::{Status, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args, mut command: clap::Command) -> anyhow::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "recanon", &mut script);
    ui::print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Status::Clean)
}
