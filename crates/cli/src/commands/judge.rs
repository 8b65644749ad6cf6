//! `recanon judge`: whether a file's kernel is right, and only then how fast it is.

mod text;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use recanon_bench::{Backend, Settings, Times, Verdict};
use serde_json::json;

use super::bench::selection::{Chosen, Selection};
use super::bench::workers::Workers;
use crate::{Status, flags, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A pattern's folder or the start of its hash; without @POINT, its first point
    #[arg(value_name = "PATTERN[@POINT]")]
    name: String,
    /// A Python file with oracle_forward(inputs), or functions under @oracle_impl
    #[arg(required_unless_present = "template")]
    file: Option<PathBuf>,
    #[command(flatten)]
    corpus: flags::Corpus,
    #[command(flatten)]
    bind: flags::Bind,
    /// Every point of the pattern
    #[arg(long, conflicts_with = "template")]
    all_shapes: bool,
    /// Judge nothing, and write a file to start from [default: standard output]
    #[arg(long)]
    template: bool,
    /// Where the kernel runs [default: the GPU if there is one]
    #[arg(long)]
    device: Option<flags::Device>,
    #[command(flatten)]
    workers: Workers,
    /// Repeat the run that printed this seed [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let (points, _) = Selection::of_pattern(args.name, args.corpus, args.bind, args.all_shapes).choose()?;
    let mut settings = args.workers.settings(Backend::Oracle, args.device)?;
    settings.seed = args.seed.unwrap_or(settings.judge_seed);
    settings.judge_seed = settings.seed;
    let (local, cancelled) = (args.workers.local(), recanon_os::catch_interrupts()?);
    let Some(file) = args.file.as_ref().filter(|_| !args.template) else {
        let time =
            || local.time_peers(&settings, &[0], &|at, settings| points[at].plain_job(settings), &cancelled);
        return write_template(&points[0], &settings, args.file.as_deref(), args.json, || {
            Ok(time()?.remove(0))
        });
    };

    let file = file.canonicalize().with_context(|| format!("could not read {}", file.display()))?;
    ensure!(file.is_file(), "{}: this is not a file", file.display());
    let job = |at: usize, settings: &Settings| match points[at].plain_job(settings) {
        job if settings.backend == Backend::Oracle => job.with_oracle(file.clone(), &points[at].point().id),
        job => job,
    };
    let rulings = local.judge(&settings, points.len(), &job, &cancelled)?;
    let worst = rulings.iter().rev().max_by_key(|it| it.verdict).context("there is no point")?;
    rulings.iter().flat_map(|it| &it.times).flat_map(|it| &it.missing).for_each(ui::warning);
    if args.json {
        let listed = points.iter().zip(&rulings).map(|(point, ruling)| {
            let mut fields = json!({"dir": point.pattern.name, "point": point.point().id});
            json!(ruling).as_object().into_iter().flatten().for_each(|(key, it)| fields[key] = it.clone());
            fields
        });
        let (verdict, reason, points) = (worst.verdict, &worst.reason, Vec::from_iter(listed));
        ui::print_json(
            &json!({"verdict": verdict, "reason": reason, "seed": settings.seed, "points": points}),
        )?;
    } else {
        points.iter().zip(&rulings).try_for_each(|(point, it)| ui::print(text::ruling(&point.name(), it)))?;
        ui::print(text::summary(&rulings, worst.verdict, settings.seed))?;
    }
    Ok(if worst.verdict == Verdict::Right { Status::Clean } else { Status::Findings })
}

fn write_template(
    point: &Chosen,
    settings: &Settings,
    file: Option<&Path>,
    as_json: bool,
    time: impl FnOnce() -> Result<Times>,
) -> Result<Status> {
    let (graph, inputs, device) = (&point.pattern.graph, &point.point().inputs, settings.device.into());
    let template = |goal: &str| recanon_emit::template(graph, inputs, &device, &point.name(), goal);
    let ensure_free = |file: &Path| match std::fs::read_to_string(file) {
        Ok(text) if text.is_empty() || recanon_emit::is_same_template(&text, &template("")) => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        _ => bail!("{}: this file is there already, so it is not replaced; name another", file.display()),
    };
    file.map(ensure_free).transpose()?;
    let times = time()?;
    times.missing.iter().for_each(ui::warning);
    let source = template(&text::peers(&times));
    if let Some(file) = file {
        ensure_free(file)?;
        recanon_os::write_file(file, &source)
            .with_context(|| format!("could not write {}", file.display()))?;
    }
    match file {
        _ if as_json => {
            let (dir, id, file) = (&point.pattern.name, &point.point().id, file.map(Path::to_string_lossy));
            ui::print_json(
                &json!({"dir": dir, "point": id, "file": file, "source": source, "times": times}),
            )?;
        }
        Some(file) => {
            ui::print(format!("Wrote {}. The time to beat: {}.", file.display(), text::peers(&times)))?
        }
        None => ui::print(source.trim_end())?,
    }
    Ok(Status::Clean)
}
