use recanon_os::Lock;

use crate::{Status, flags, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    corpus: flags::Corpus,
    #[command(flatten)]
    bind: flags::Bind,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// With --json, add the inferred outputs of each point
    #[arg(long, requires = "json")]
    outputs: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let corpus = &args.corpus.path;
    let lock = Lock::for_reading(corpus, || ui::waiting(corpus))?;
    let report = recanon_check::check(corpus, &args.bind.bindings())?;
    args.bind.for_paths([corpus])?;
    drop(lock);

    if args.json {
        ui::print(recanon_ir::json::to_pretty(&report.to_json(args.outputs)).trim_end())?;
    } else {
        ui::print(&report)?;
    }
    Ok(Status::clean_if(report.errors() == 0))
}
