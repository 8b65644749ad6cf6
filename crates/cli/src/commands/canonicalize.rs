use std::path::PathBuf;

use recanon_emit::Mode;
use recanon_group::Prune;
use recanon_ir::stage::GroupBy;
use recanon_scan::Scan;

use crate::{Status, flags, pipeline, summary, ui};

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
    let mut grouping = recanon_group::Options::default();
    grouping.replace_all_models = args.prune;
    grouping.prune = if args.prune { Prune::All } else { Prune::Replaced };
    let mut writing = recanon_emit::Options::default();
    writing.mode = if args.prune { Mode::Replace } else { Mode::Rebuild };
    (writing.force, writing.replace) = (args.force, args.replace || args.prune);
    writing.regroup = args.group_by.is_some();
    writing.group_by = match args.group_by {
        None => pipeline::grouping_of(std::slice::from_ref(&args.aten_dir)),
        Some(Grouping::Recorded) => GroupBy::Recorded,
        Some(Grouping::Structure) => GroupBy::Structure,
    };

    let report = pipeline::run(scan, grouping, &args.out_dir, pipeline::open(&args.out_dir, writing)?)?;
    let status = ui::diagnostics(&report.diagnostics);
    if args.json {
        summary::print_json(&report, &args.out_dir)
    } else {
        ui::print(summary::of_corpus(&report, &args.out_dir))
    }?;
    Ok(status)
}
