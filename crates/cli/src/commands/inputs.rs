//! `recanon inputs`: generates the tensors of points, and reports how fast.

mod devices;
mod points;

use std::io::BufWriter;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use indicatif::DecimalBytes;
use rayon::prelude::*;
use recanon_gpu::Engine;
use recanon_output::{Kind, Output};
use serde::Serialize;

use self::devices::Devices;
use self::points::Point;
use crate::flags::{Bind, Device};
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
    let (points, damage) = points::choose(&args, &folders)?;
    args.bind.for_paths([points::source(&args, &points)])?;
    let claim = |(out, point): (&PathBuf, &Point)| {
        Output::claim(out, Kind::Inputs, recanon_output::source_of([&*args.path], &point.name()))
    };
    let output = args.out.as_ref().zip(points.first()).map(claim).transpose()?;
    let mut readable = Vec::new();
    let mut failures = Vec::new();
    for (point, inputs) in points.iter().zip(points.par_iter().map(Point::inputs).collect::<Vec<_>>()) {
        match inputs {
            Ok(inputs) => readable.push((point, inputs)),
            Err(error) => failures.push(point.failure(&args.path, error)),
        }
    }

    let opening = Instant::now();
    let (device, mut engines) = args.devices.open()?;
    let opening = opening.elapsed();

    let inputs: Vec<_> = readable.iter().map(|(_, inputs)| inputs).collect();
    let summary = devices::generate(&mut engines, &inputs, args.seed)?;
    for (index, error) in summary.skipped {
        failures.push(readable[index].0.failure(&args.path, error.into()));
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
    Ok(if damage == Status::Clean { generation } else { damage })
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
