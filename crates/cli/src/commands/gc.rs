use recanon_emit::Mode;
use recanon_scan::Scan;

use crate::{Status, flags, pipeline, summary, ui};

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
    let mut writing = recanon_emit::Options::default();
    (writing.mode, writing.dry_run) = (Mode::Update, args.dry_run);
    anyhow::ensure!(corpus.exists(), "{}: there is no such corpus", corpus.display());
    let writer = pipeline::open(corpus, writing)?;
    anyhow::ensure!(
        writer.has_manifest(),
        "{}: there is no manifest to say what is in use",
        corpus.display()
    );

    let mut scan = Scan::default();
    scan.listed_models_only = true;
    let mut grouping = recanon_group::Options::default();
    grouping.prune = recanon_group::Prune::All;

    let report = pipeline::run(scan, grouping, corpus, writer)?;
    let status = ui::diagnostics(&report.diagnostics);
    if args.json {
        summary::print_json(&report, corpus)
    } else {
        ui::print(summary::of_gc(&report, args.dry_run))
    }?;
    Ok(status)
}
