use recanon_pipeline::Job;

use crate::{Status, flags, pipeline, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    corpus: flags::Corpus,
    /// Say what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let corpus = &args.corpus.path;
    let job = Job::gc(corpus, args.dry_run, || ui::waiting(corpus))?;
    pipeline::run_and_print(job, corpus, args.json, |summary| summary.of_gc(args.dry_run))
}
