//! `recanon inputs`: generates the tensors of points, and reports how fast.

use std::io::BufWriter;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use indicatif::DecimalBytes;
use rayon::prelude::*;
use recanon_gpu::Engine;
use recanon_inputs::Point;
use recanon_ir::Diagnostic;
use recanon_output::{Kind, Output};
use recanon_scan::PatternFolder;
use recanon_text::with_causes;
use serde::Serialize;

use crate::flags::{self, Bind, Device};
use crate::{Status, files, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A corpus, a pattern folder or a shapes.json
    path: PathBuf,
    /// Only this point: the start of its shape hash, or PATTERN@HASH
    #[arg(long, value_name = "HASH")]
    point: Option<String>,
    #[command(flatten)]
    devices: Devices,
    /// The same seed gives the same values, on either device
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Save one point's tensors by logical value, named arg<i> by parameter position
    #[arg(long, value_name = "FILE.safetensors")]
    out: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    bind: Bind,
}

#[derive(clap::Args)]
struct Devices {
    /// Where to generate [default: the GPU if there is one]
    #[arg(long)]
    device: Option<Device>,
    /// The GPUs that share the points, such as 0,1 [default: 0]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    gpus: Vec<u32>,
    /// The most memory to take on each device, such as 8GiB [default: 90% of what is free]
    #[arg(long, value_name = "SIZE", value_parser = flags::size)]
    memory: Option<u64>,
}

impl Devices {
    /// At least one engine.
    fn open(&self) -> Result<(Device, Vec<Engine>)> {
        let device = flags::device(self.device, &self.gpus)?;
        let engines = match (device, self.gpus.as_slice()) {
            (Device::Cpu, _) => vec![Engine::cpu()],
            (Device::Cuda, []) => vec![Engine::cuda(0)?],
            (Device::Cuda, gpus) => gpus.iter().map(|&gpu| Engine::cuda(gpu)).collect::<Result<_, _>>()?,
        };
        let budget = self.memory.unwrap_or(u64::MAX);
        Ok((device, engines.into_iter().map(|engine| engine.with_memory_budget(budget)).collect()))
    }
}

#[derive(Serialize)]
struct Report {
    device: Device,
    device_name: String,
    points: usize,
    bytes: u64,
    seconds: f64,
    gb_per_second: f64,
    /// Opening the device and allocating memory, which `seconds` leaves out.
    startup_seconds: f64,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let folders = recanon_scan::read_points(&args.path, &args.bind.bindings())?;
    let (points, damage) = choose(&args, &folders)?;
    args.bind.for_paths([source(&args, &points)])?;
    let claim = |(out, point): (&PathBuf, &Point)| {
        Output::claim(out, Kind::Inputs, recanon_output::source_of([&*args.path], &point.name()))
    };
    let output = args.out.as_ref().zip(points.first()).map(claim).transpose()?;
    let failure = |point: &Point, error: &dyn std::error::Error| {
        Diagnostic::error(&args.path, format!("point {}: {}", point.name(), with_causes(error)))
    };
    let mut readable = Vec::new();
    let mut failures = Vec::new();
    for (point, inputs) in points.iter().zip(points.par_iter().map(Point::inputs).collect::<Vec<_>>()) {
        match inputs {
            Ok(inputs) => readable.push((point, inputs)),
            Err(error) => failures.push(failure(point, &error)),
        }
    }

    let opening = Instant::now();
    let (device, mut engines) = args.devices.open()?;
    let opening = opening.elapsed();

    let inputs: Vec<_> = readable.iter().map(|(_, inputs)| inputs).collect();
    let summary = recanon_inputs::generate(&mut engines, &inputs, args.seed)?;
    for (index, error) in summary.skipped {
        failures.push(failure(readable[index].0, &error));
    }
    let generation = ui::diagnostics(&failures);
    if summary.points == 0 {
        bail!("{}: no point could be generated", args.path.display());
    }
    if let Some(output) = &output {
        // Generating again is cheap, and keeps the disk out of the reported time.
        let roomiest = engines.iter_mut().max_by_key(|engine| engine.memory_budget());
        let tensors = roomiest.context("there is no device")?.generate(inputs[0], args.seed)?;
        files::save_with(output, |file| Ok(tensors.write_safetensors(BufWriter::new(file))?))?;
    }

    let seconds = summary.elapsed.as_secs_f64();
    let report = Report {
        device,
        device_name: Vec::from_iter(engines.iter().map(Engine::device_name)).join(" + "),
        points: summary.points,
        bytes: summary.bytes,
        seconds,
        gb_per_second: summary.bytes as f64 / 1e9 / seconds.max(1e-9),
        startup_seconds: (opening + summary.allocation).as_secs_f64(),
    };
    if args.json {
        ui::print_json(&report)?;
    } else {
        ui::print(report.sentence())?;
    }
    Ok(damage.and(generation))
}

/// The points that the flags ask for: exactly one with `--point` or `--out`. Reports those that are damaged.
fn choose<'a>(args: &Args, folders: &'a [PatternFolder]) -> Result<(Vec<Point<'a>>, Status)> {
    let report_damage =
        || ui::diagnostics(&Vec::from_iter(folders.iter().flat_map(|folder| folder.diagnostics.clone())));
    if let Some(name) = &args.point {
        // Damage elsewhere matters only as a possible reason why the point is missing.
        let found = Point::named(name, folders).inspect_err(|_| _ = report_damage())?;
        if found.len() > 1 {
            ui::warning(format!("{} is listed {} times; using the first", found[0].name(), found.len()));
        }
        return Ok((vec![found[0]], Status::Clean));
    }
    let status = report_damage();
    let mut points: Vec<_> = folders.iter().flat_map(Point::all_of).collect();
    if args.out.is_some() && folders.len() > 1 {
        bail!("--out saves one point, but there are {} patterns: choose with --point", folders.len());
    }
    if args.out.is_some() && points.len() > 1 {
        ui::warning(format!(
            "saving the first of {} points, {}; --point chooses",
            points.len(),
            points[0].name()
        ));
        points.truncate(1);
    }
    Ok((points, status))
}

/// Where `points` are listed.
fn source(args: &Args, points: &[Point]) -> PathBuf {
    let is_list = args.path.extension().is_some_and(|extension| extension == "json");
    let only = points.first().filter(|_| !is_list && (args.point.is_some() || args.path.is_file()));
    only.map_or(args.path.clone(), Point::shapes_file)
}

impl Report {
    fn sentence(&self) -> String {
        let Report { device_name, gb_per_second, .. } = self;
        let points = recanon_text::count(self.points, "point");
        let (size, time) = (DecimalBytes(self.bytes), self.seconds * 1e3);
        let startup = self.startup_seconds * 1e3;
        format!(
            "Generated {points} on {device_name}: {size} in {time:.2} ms, {gb_per_second:.1} GB/s \
             (after {startup:.0} ms of start-up)"
        )
    }
}
