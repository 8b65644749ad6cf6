use std::path::PathBuf;

use recanon_emit::{Layout, Mode};
use recanon_scan::Scan;

use crate::{Status, flags, pipeline, summary, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Folders with captures at any depth, single files, or other corpora
    #[arg(required = true)]
    captures: Vec<PathBuf>,
    #[command(flatten)]
    corpus: flags::Corpus,
    /// The name of a model that is given as one file or as its own folder
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Put SUITE/ before each model's name
    #[arg(long, value_parser = name_part)]
    suite: Option<String>,
    /// Put MODE/ before each model's name, after the suite: infer, train or static
    #[arg(long, value_parser = name_part)]
    mode: Option<String>,
    /// Replace a model of the same name even if it seems to be another model
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    bind: flags::Bind,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

fn name_part(text: &str) -> Result<String, &'static str> {
    if ["", ".", ".."].contains(&text) || text.contains('/') {
        Err("expected a plain name")
    } else {
        Ok(text.into())
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let (corpus, bindings) = (&args.corpus.path, args.bind.for_paths(&args.captures)?);
    let mut writing = recanon_emit::Options::default();
    (writing.mode, writing.dry_run, writing.replace) = (Mode::Update, args.dry_run, args.replace);
    writing.group_by = pipeline::grouping_of(&args.captures);
    let writer = pipeline::open(corpus, writing)?;

    let is_public = writer.layout() == Layout::Public;
    let mut scan = Scan::default();
    (scan.captures, scan.bindings) = (args.captures, bindings);
    (scan.naming.suite, scan.naming.mode) = (args.suite, args.mode);
    (scan.naming.name_root, scan.naming.infer_suite) = (true, is_public);
    scan.naming.root_model = args.model;
    let mut grouping = recanon_group::Options::default();
    grouping.recompute_hashes = is_public;

    let report = pipeline::run(scan, grouping, corpus, writer)?;
    let status = ui::diagnostics(&report.diagnostics);
    if args.json {
        summary::print_json(&report, corpus)
    } else {
        ui::print(summary::of_merge(&report, corpus, args.dry_run))
    }?;
    Ok(status)
}
