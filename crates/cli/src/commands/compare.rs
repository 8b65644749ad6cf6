use std::path::PathBuf;

use recanon_report::{Comparison, Markup};

use crate::verdicts::Verdicts;
use crate::{Status, sweeps};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The sweep before the change
    base: PathBuf,
    /// The sweep after it
    head: PathBuf,
    #[command(flatten)]
    corpus: sweeps::OptionalCorpus,
    /// Compare the times with coordinate descent
    #[arg(long)]
    tuned: bool,
    #[command(flatten)]
    verdicts: Verdicts,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let mut status = Status::Clean;
    let mut read = |path| sweeps::read(path, &mut status).map(|it| if args.tuned { it.tuned() } else { it });
    let (base, head) = (read(&args.base)?, read(&args.head)?);
    let corpus = args.corpus.read(&mut status)?;
    let comparison = Comparison::of(&base, &head, corpus.as_deref());
    let paths = [&*args.base, &args.head].into_iter().chain(args.corpus.path());
    let show = |markup: Markup| args.verdicts.show(&comparison, markup);
    Ok(args.verdicts.in_markup(paths, &[&base, &head], corpus.as_deref(), show)?.and(status))
}
