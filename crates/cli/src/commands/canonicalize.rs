use std::path::PathBuf;

use recanon_ir::stage::GroupBy;
use recanon_pipeline::{Job, Rebuild};
use recanon_scan::Scan;

use crate::{Status, flags, pipeline, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder with captures at any depth, or a corpus to regroup
    #[arg(long, value_name = "DIR", default_value = "output/aten_repros")]
    aten_dir: PathBuf,
    /// Where the corpus goes
    #[arg(long, value_name = "DIR", default_value = "repros")]
    out_dir: PathBuf,
    /// What decides that two captures may share a folder [default: as the corpus or the one that is read is grouped, or else recorded]
    #[arg(long, value_enum, value_name = "WHAT")]
    group_by: Option<Grouping>,
    /// Replace a model of the same name even if it seems to be another model
    #[arg(long)]
    replace: bool,
    /// Drop all the models and points that these captures do not have
    #[arg(long)]
    prune: bool,
    /// Overwrite a repro.py or shapes.txt that was edited by hand or written by another tool
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    bind: flags::Bind,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Grouping {
    /// The same recorded pattern hash, and the same program
    Recorded,
    /// The same program, whatever the recorded hash
    Structure,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let mut scan = Scan::of(&args.aten_dir);
    scan.bindings = args.bind.for_paths([&args.aten_dir])?;
    let group_by = args.group_by.map(|grouping| match grouping {
        Grouping::Recorded => GroupBy::Recorded,
        Grouping::Structure => GroupBy::Structure,
    });
    let how = Rebuild { group_by, replace: args.replace, prune: args.prune, force: args.force };
    let job = Job::rebuild(scan, &args.out_dir, &how, || ui::waiting(&args.out_dir))?;
    pipeline::run_and_print(job, &args.out_dir, args.json, |summary| summary.of_rebuild())
}
