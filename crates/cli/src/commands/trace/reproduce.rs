use crate::Status;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`trace reproduce` is not built yet")
}
