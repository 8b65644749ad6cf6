use std::path::PathBuf;

use recanon_partition::{PartitionError, TorchTrace};
use recanon_pipeline::{Job, Merge};
use recanon_scan::Scan;

use crate::{Status, flags, pipeline, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Folders with captures at any depth, single files, other corpora, TORCH_TRACE logs or their folder, or the output of tlparse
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
    let (corpus, mut scan) = (&args.corpus.path, Scan::default());
    (scan.bindings, scan.captures) = (args.bind.for_paths(&args.captures)?, args.captures);
    (scan.naming.suite, scan.naming.mode, scan.naming.root_model) = (args.suite, args.mode, args.model);
    let (mut scratch, mut status) = (Vec::new(), Status::Clean);
    for path in &mut scan.captures {
        let Some(trace) = TorchTrace::at(path) else { continue };
        let folder = tempfile::tempdir()?;
        let (capture, problems) = trace.capture(folder.path(), corpus).inspect_err(|error| {
            if let PartitionError::EmptyTrace(_, problems) = error {
                ui::diagnostics(problems);
            }
        })?;
        (*path, status) = (capture, status.and(ui::diagnostics(&problems)));
        scratch.push(folder);
    }
    // As `capture` starts a corpus.
    let group_by = (!scratch.is_empty()).then_some(recanon_ir::stage::GroupBy::Structure);
    let how = Merge { replace: args.replace, dry_run: args.dry_run, group_by };
    let job = Job::merge(scan, corpus, &how, || ui::waiting(corpus))?;
    Ok(status.and(pipeline::run_and_print(job, corpus, args.json, |summary| summary.of_merge(how.dry_run))?))
}
