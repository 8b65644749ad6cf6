use std::path::PathBuf;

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
    /// What decides that two captures may share a folder
    #[arg(long, value_enum, value_name = "WHAT", default_value_t = Grouping::Recorded)]
    group_by: Grouping,
    /// Overwrite a repro.py that was edited by hand or written by another tool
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
    scan.bindings = args.bind.bindings();
    let mut grouping = recanon_group::Options::default();
    (grouping.replace_all_models, grouping.prune) = (true, true);
    let mut writing = recanon_emit::Options::default();
    writing.force = args.force;
    writing.group_by = match args.group_by {
        Grouping::Recorded => GroupBy::Recorded,
        Grouping::Structure => GroupBy::Structure,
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
