//! `recanon compile`: compiles patterns to native kernels, and lists those that are refused.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;
use recanon_jit::{Compiler, Error};
use recanon_native::{Options, Program};
use recanon_output::{Kind, Output};
use serde::Serialize;

use super::bench::selection::{Chosen, Selection};
use crate::flags::Device;
use crate::{Status, compilers, files, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// What to compile for
    #[arg(long, default_value = "cuda")]
    target: Device,
    /// The GPU's architecture, for the target cuda
    #[arg(long, default_value = compilers::DEFAULT_ARCHITECTURE)]
    arch: String,
    /// Write sizes and constants into the kernels, instead of passing them
    #[arg(long)]
    specialize: bool,
    /// Save the kernels' sources, as DIR/PATTERN/POINT_<i>.cu or .c
    #[arg(long, value_name = "DIR")]
    emit: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    patterns: usize,
    /// The patterns of which every chosen point has compiled.
    compiled: usize,
    refused: Vec<Refused<'a>>,
    points: usize,
    /// Distinct sources.
    kernels: usize,
    cached: usize,
    compiler: String,
    seconds: f64,
}

/// A pattern, by the first of its points that has not compiled.
#[derive(Serialize)]
struct Refused<'a> {
    dir: &'a str,
    point: &'a str,
    reason: String,
}

/// For each source, whether the cache had it, or why it does not compile.
type Kernels<'a> = HashMap<&'a str, Result<bool, Error>>;

pub(crate) fn run(args: Args) -> Result<Status> {
    let (chosen, reading) = args.selection.choose()?;
    let compiler = compilers::open_to_compile(args.target, &args.arch, compilers::cache()?)?;
    let mut options = match args.target {
        Device::Cuda => Options::new(compiler.target()),
        // As `run` plans, so that it finds these kernels.
        Device::Cpu => recanon_jit::Device::cpu().options(),
    };
    options.specialize = args.specialize;

    let started = Instant::now();
    let plan = |it: &Chosen| Ok(recanon_native::plan(&it.pattern.graph, &it.point().inputs, &options)?);
    let programs: Vec<_> = chosen.par_iter().map(|it| compilers::contained(|| plan(it))).collect();
    if let Some(folder) = &args.emit {
        emit(folder, &chosen, &programs, args.target)?;
    }
    let kernels = compile(&compiler, programs.iter().flatten())?;
    let refused = refused(&chosen, &programs, &kernels);

    let patterns = chosen.chunk_by(|a, b| a.pattern.name == b.pattern.name).count();
    let report = Report {
        patterns,
        compiled: patterns - refused.len(),
        refused,
        points: chosen.len(),
        kernels: kernels.values().flatten().count(),
        cached: kernels.values().flatten().filter(|&&is_cached| is_cached).count(),
        compiler: compiler.version(),
        seconds: started.elapsed().as_millis() as f64 / 1e3,
    };
    if args.json {
        ui::print_json(&report)?;
    } else {
        ui::print(report.sentence())?;
    }
    Ok(if report.refused.is_empty() { reading } else { Status::Findings })
}

/// Writes nothing unless every file can be written.
fn emit(folder: &Path, chosen: &[Chosen], programs: &[Result<Program>], target: Device) -> Result<()> {
    let extension = if target == Device::Cuda { "cu" } else { "c" };
    let mut claimed = Vec::new();
    for (chosen, program) in chosen.iter().zip(programs) {
        for (position, launch) in program.iter().flat_map(|program| &program.launches).enumerate() {
            let name = format!("{}/{}_{position}.{extension}", chosen.pattern.name, chosen.point().id);
            claimed.push((Output::claim(&folder.join(&name), Kind::KernelSource, name)?, &launch.source));
        }
    }
    claimed.iter().try_for_each(|(output, source)| files::save(output, source))
}

/// Equal sources are compiled once. What is not the fault of one source ends the command.
fn compile<'a>(compiler: &Compiler, programs: impl Iterator<Item = &'a Program>) -> Result<Kernels<'a>> {
    let launches = programs.flat_map(|program| &program.launches);
    let sources = Vec::from_iter(launches.map(|launch| launch.source.as_str()).collect::<BTreeSet<_>>());
    let bar = ui::progress("kernels", Some(sources.len() as u64));
    let one = |source| {
        let compiled = compiler.compile(source).map(|binary| binary.is_cached);
        bar.inc(1);
        match compiled {
            Ok(_) | Err(Error::Compile { .. }) => Ok((source, compiled)),
            Err(other) => Err(other.into()),
        }
    };
    sources.into_par_iter().with_max_len(1).map(one).collect()
}

/// Also reports each.
fn refused<'a>(chosen: &'a [Chosen], programs: &[Result<Program>], kernels: &Kernels) -> Vec<Refused<'a>> {
    let mut refused: Vec<Refused> = Vec::new();
    for (chosen, program) in chosen.iter().zip(programs) {
        let (dir, point) = (chosen.pattern.name.as_str(), chosen.point().id.as_str());
        let mut launches = program.iter().flat_map(|program| &program.launches);
        let (reason, log) =
            match (program, launches.find_map(|it| kernels[it.source.as_str()].as_ref().err())) {
                _ if refused.last().is_some_and(|last| last.dir == dir) => continue,
                (Err(error), _) => (format!("{error:#}"), None),
                (_, Some(error)) => (error.to_string(), error.log()),
                (_, None) => continue,
            };
        match log {
            Some(log) => ui::error(format_args!("{dir}@{point}: {reason}\n{}", log.trim_end())),
            None => ui::warning(format_args!("{dir}@{point}: {reason}")),
        }
        refused.push(Refused { dir, point, reason });
    }
    refused
}

impl Report<'_> {
    fn sentence(&self) -> String {
        let Report { compiled, cached, compiler, seconds, .. } = self;
        let (patterns, kernels) = (ui::count(self.patterns, "pattern"), ui::count(self.kernels, "kernel"));
        format!(
            "Compiled {compiled} of {patterns} to {kernels} ({cached} from the cache) with {compiler} in \
             {seconds:.2} s; {} refused.",
            self.refused.len()
        )
    }
}
