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
    let scrubber = args.verdicts.markdown.then(|| {
        let mut scrubber =
            recanon_report::scrubber_for([&*args.base, &args.head].into_iter().chain(args.corpus.path()));
        recanon_report::learn_names(&mut scrubber, &[&base, &head], corpus.as_deref());
        scrubber
    });
    let markup = scrubber.as_ref().map_or(Markup::Plain, Markup::Markdown);
    Ok(args.verdicts.show(&Comparison::of(&base, &head, corpus.as_deref()), markup)?.and(status))
}
