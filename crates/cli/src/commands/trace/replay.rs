use crate::Status;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`trace replay` is not built yet")
}
