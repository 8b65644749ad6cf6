//! `recanon inputs`: generates the tensors of points, and reports how fast.

use std::fs::{self, File};
use std::io::BufWriter;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use indicatif::DecimalBytes;
use rayon::prelude::*;
use recanon_gpu::{Engine, Tensors};
use recanon_ir::stage::InputSource;
use recanon_ir::{Diagnostic, Inputs};
use recanon_scan::{ListedPoint, PatternFolder};
use serde::Serialize;

use crate::flags::Bind;
use crate::{Status, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A corpus, a pattern folder or a shapes.json
    path: PathBuf,
    /// Only this point: the start of its shape hash, or PATTERN@HASH
    #[arg(long, value_name = "HASH")]
    point: Option<String>,
    /// Where to generate [default: the GPU if there is one]
    #[arg(long)]
    device: Option<Device>,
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

#[derive(Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Device {
    Cuda,
    Cpu,
}

#[derive(Serialize)]
struct Report<'a> {
    device: Device,
    device_name: &'a str,
    points: usize,
    bytes: u64,
    seconds: f64,
    gb_per_second: f64,
    /// Opening the device and allocating memory, which `seconds` leaves out.
    startup_seconds: f64,
}

#[derive(Clone, Copy)]
struct Point<'a> {
    folder: &'a PatternFolder,
    position: usize,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let folders = recanon_scan::read_points(&args.path, &args.bind.bindings())?;
    let (points, damage) = choose_points(&args, &folders)?;
    let mut readable = Vec::new();
    let mut failures = Vec::new();
    for (point, inputs) in points.iter().zip(points.par_iter().map(Point::inputs).collect::<Vec<_>>()) {
        match inputs {
            Ok(inputs) => readable.push((point, inputs)),
            Err(error) => failures.push(point.failure(&args.path, error)),
        }
    }

    let opening = Instant::now();
    let (device, mut engine) = open(args.device)?;
    let opening = opening.elapsed();

    let summary =
        engine.generate_each(readable.iter().map(|(_, inputs)| inputs), args.seed, |index, tensors| {
            failures.extend(tensors.err().map(|error| readable[index].0.failure(&args.path, error.into())));
            ControlFlow::Continue(())
        })?;
    let generation = ui::diagnostics(&failures);
    if summary.points == 0 {
        bail!("{}: no point could be generated", args.path.display());
    }
    if let Some(out) = &args.out {
        // Generating again is cheap, and keeps the disk out of the reported time.
        let tensors = engine.generate(&readable[0].1, args.seed)?;
        save(&tensors, out).with_context(|| format!("could not write {}", out.display()))?;
    }

    let seconds = summary.elapsed.as_secs_f64();
    let report = Report {
        device,
        device_name: engine.device_name(),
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

/// The points that the flags ask for: exactly one with `--point` or `--out`. Reports those that are damaged.
fn choose_points<'a>(args: &Args, folders: &'a [PatternFolder]) -> Result<(Vec<Point<'a>>, Status)> {
    let report_damage =
        || ui::diagnostics(&Vec::from_iter(folders.iter().flat_map(|folder| folder.diagnostics.clone())));
    if let Some(name) = &args.point {
        // Damage elsewhere matters only as a possible reason why the point is missing.
        let point = find_point(name, folders).inspect_err(|_| _ = report_damage())?;
        return Ok((vec![point], Status::Clean));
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

fn find_point<'a>(name: &str, folders: &'a [PatternFolder]) -> Result<Point<'a>> {
    let (pattern, hash) = name.rsplit_once('@').unwrap_or(("", name));
    let mut patterns: Vec<_> = folders.iter().filter(|folder| folder.name == pattern).collect();
    if patterns.is_empty() {
        let hashes = |folder: &'a PatternFolder| [Some(folder.id()), folder.pattern_hash.as_deref()];
        let is_named = |folder: &&'a PatternFolder| {
            folder.name.starts_with(pattern)
                || hashes(folder).iter().flatten().any(|hash| hash.starts_with(pattern))
        };
        patterns = folders.iter().filter(is_named).collect();
    }
    if patterns.is_empty() {
        bail!("there is no pattern `{pattern}`");
    }
    // A label is a model's name and then the hash.
    let has_id = patterns.iter().copied().flat_map(Point::all_of).any(|point| point.id() == hash);
    let hash = hash.rsplit_once('_').filter(|_| !has_id).map_or(hash, |(_, hash)| hash);
    let mut found: Vec<_> = patterns.iter().copied().flat_map(Point::all_of).collect();
    found.retain(|point| point.id().starts_with(hash));
    if found.iter().any(|point| point.id() == hash) {
        found.retain(|point| point.id() == hash);
    }
    if hash.is_empty() {
        found.retain(|point| point.position == 0);
    }

    let mut names: Vec<_> = found.iter().map(Point::name).collect();
    names.sort();
    names.dedup();
    match names.len() {
        0 => bail!("there is no point `{name}`"),
        1 if found.len() > 1 => {
            ui::warning(format!("{} is listed {} times; using the first", names[0], found.len()))
        }
        1 => {}
        count => bail!("`{name}` could mean {count} points, such as {}", names[..count.min(3)].join(", ")),
    }
    Ok(found[0])
}

fn open(wanted: Option<Device>) -> Result<(Device, Engine)> {
    if !matches!(wanted, Some(Device::Cpu)) {
        match Engine::cuda(0) {
            Ok(engine) => return Ok((Device::Cuda, engine)),
            Err(error) if wanted.is_some() => return Err(error.into()),
            Err(error) => ui::warning(format!("{error}; using the CPU")),
        }
    }
    Ok((Device::Cpu, Engine::cpu()))
}

/// Replaces the file at `path` only once the new one is whole.
fn save(tensors: &Tensors, path: &Path) -> Result<()> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        bail!("it is not a regular file");
    }
    let partial = path.with_added_extension(format!("{}.partial", std::process::id()));
    let file = BufWriter::new(File::create_new(&partial)?);
    let saved = tensors.write_safetensors(file).and_then(|()| Ok(fs::rename(&partial, path)?));
    Ok(saved.inspect_err(|_| _ = fs::remove_file(&partial))?)
}

impl<'a> Point<'a> {
    fn all_of(folder: &'a PatternFolder) -> impl Iterator<Item = Point<'a>> {
        (0..folder.points.len()).map(move |position| Point { folder, position })
    }

    fn listed(&self) -> &'a ListedPoint {
        &self.folder.points[self.position]
    }

    /// The shape hash or, in the older forms that have none, the position.
    fn id(&self) -> String {
        self.listed().id.clone().unwrap_or_else(|| self.position.to_string())
    }

    fn name(&self) -> String {
        format!("{}@{}", self.folder.name, self.id())
    }

    fn inputs(&self) -> Result<Inputs> {
        Ok(match &self.listed().inputs {
            InputSource::Specs(inputs) => inputs.clone(),
            InputSource::Signature(text) => recanon_parse::parse_signature(text)?,
            _ => {
                let code = fs::read(self.folder.path.join("repro.py")).context("could not read repro.py")?;
                recanon_parse::parse_region(&code)?.inputs
            }
        })
    }

    fn failure(&self, path: &Path, error: anyhow::Error) -> Diagnostic {
        Diagnostic::error(path, format!("point {}: {error:#}", self.name()))
    }
}

impl Report<'_> {
    fn sentence(&self) -> String {
        let Report { device_name, gb_per_second, .. } = self;
        let points = ui::count(self.points, "point");
        let (size, time) = (DecimalBytes(self.bytes), self.seconds * 1e3);
        let startup = self.startup_seconds * 1e3;
        format!(
            "Generated {points} on {device_name}: {size} in {time:.2} ms, {gb_per_second:.1} GB/s \
             (after {startup:.0} ms of start-up)"
        )
    }
}
