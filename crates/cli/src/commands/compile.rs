//! `recanon compile`: compiles patterns to native kernels, and lists those that are refused.

use std::path::{Path, PathBuf};

use anyhow::Result;
use recanon_native::Options;
use recanon_output::{Kind, Output};
use recanon_service::{Batch, DEFAULT_ARCHITECTURE, Point};

use crate::flags::Device;
use crate::selection::Selection;
use crate::{Status, compilers, files, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// What to compile for
    #[arg(long, default_value = "cuda")]
    target: Device,
    /// The GPU's architecture, for the target cuda
    #[arg(long, default_value = DEFAULT_ARCHITECTURE)]
    arch: String,
    /// Write sizes and constants into the kernels, instead of passing them
    #[arg(long)]
    specialize: bool,
    /// Save the kernels' sources, as DIR/PATTERN/POINT_<i>.cu or .c, and a plan to read, as POINT_plan.txt
    #[arg(long, value_name = "DIR")]
    emit: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let (chosen, reading) = args.selection.choose()?;
    let compiler = compilers::open_to_compile(args.target.into(), &args.arch, compilers::cache()?)?;
    let mut options = match args.target {
        Device::Cuda => Options::new(compiler.target()).for_architecture(&args.arch),
        // As `run` plans, so that it finds these kernels.
        Device::Cpu => recanon_jit::Device::cpu().options(),
    };
    options.specialize = args.specialize;

    let points = chosen.iter().map(|it| {
        let (pattern, point) = (&it.pattern, it.point());
        Point { dir: &pattern.name, id: &point.id, graph: &pattern.graph, inputs: &point.inputs }
    });
    let batch = Batch::plan(points.collect(), &options);
    if let Some(folder) = &args.emit {
        emit(folder, &batch)?;
    }
    let bar = ui::progress("kernels", Some(batch.sources().len() as u64));
    let report = batch.compile(&compiler, || bar.inc(1))?;
    drop(bar);

    for refused in &report.refused {
        if refused.log.is_some() { ui::error(refused) } else { ui::warning(refused) }
    }
    ui::result(&report, args.json)?;
    Ok(if report.refused.is_empty() { reading } else { Status::Findings })
}

/// Writes nothing unless every file can be written.
fn emit(folder: &Path, batch: &Batch) -> Result<()> {
    let mut claimed = Vec::new();
    for (name, text) in batch.files() {
        claimed.push((Output::claim(&folder.join(&name), Kind::KernelSource, name)?, text));
    }
    claimed.iter().try_for_each(|(output, text)| files::save(output, text))
}
