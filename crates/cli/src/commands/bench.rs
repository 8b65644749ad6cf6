//! `recanon bench`: times points, and saves each result as it comes.

use std::io::{BufReader, stdin, stdout};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use recanon_bench::{Backend, Device, Plan, Settings};
use recanon_sweep::{Failure, Finished, Outcome, Place, Run, Summary, Sweep};

use crate::measuring::{self, Measuring};
use crate::selection::Selection;
use crate::{Status, compilers, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The file of results
    #[arg(long, short, value_name = "FILE", default_value = "sweep.json")]
    out: PathBuf,
    /// What runs the points
    #[arg(long, value_enum, default_value = "inductor")]
    backend: BackendFlag,
    #[command(flatten)]
    measuring: Measuring,
    /// Write sizes and constants into native kernels, instead of passing them
    #[arg(long)]
    specialize: bool,
    /// Judge each point's results, as `recanon judge` does
    #[arg(long)]
    verify: bool,
    /// Repeat the trials of the sweep that printed this seed [default: a new one]
    #[arg(long, value_name = "N", requires = "verify")]
    judge_seed: Option<u64>,
    /// Keep the times that the file has, and measure the other points
    #[arg(long)]
    resume: bool,
    /// Measure nothing, and join these files of results into one
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["patterns", "resume", "shard", "set", "find", "globs", "backend", "verify"])]
    merge: Vec<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum BackendFlag {
    /// The compiler of torch.compile
    Inductor,
    /// PyTorch, one operator at a time
    Eager,
    /// Each folder's own oracle.py
    Oracle,
    /// recanon's own compiler, without Python
    Native,
}

impl Args {
    fn settings(&self) -> Result<Settings> {
        let backend = match self.backend {
            BackendFlag::Inductor => Backend::Inductor,
            BackendFlag::Eager => Backend::Eager,
            BackendFlag::Oracle => Backend::Oracle,
            BackendFlag::Native => Backend::Native,
        };
        ensure!(!self.specialize || backend == Backend::Native, "--specialize needs --backend native");
        let mut settings = self.measuring.settings(backend)?;
        (settings.verify, settings.specialize) = (self.verify, self.specialize);
        settings.judge_seed = self.judge_seed.unwrap_or(settings.judge_seed);
        Ok(settings)
    }
}

pub(crate) fn run(args: Args) -> Result<Status> {
    args.selection.corpus.protect_from(&args.out)?;
    let is_the_set = recanon_output::replaces_any(&args.out, &args.selection.set);
    ensure!(!is_the_set, "{}: would replace the set", args.out.display());
    if !args.merge.is_empty() {
        let mut stated = args.measuring.stated();
        stated.specialize = args.specialize.then_some(true);
        return sum_up(&Run::merge(&args.merge, &stated, &args.out)?, &args);
    }
    let (chosen, reading) = args.selection.choose()?;
    let settings = args.settings()?;
    let local = args.measuring.workers.local();
    if settings.backend == Backend::Native && !args.measuring.is_on_ray() {
        // What a worker would warn of goes only to its log.
        let cache = compilers::cache()?;
        if settings.device == Device::Cpu {
            compilers::open(recanon_native::Target::Cpu, "", cache)?;
        }
    }
    let mut sweep = Sweep::new(measuring::setup(&settings, &args.selection.bind));
    sweep.select(chosen.iter().map(|point| point.place.clone()).collect(), args.measuring.shard);
    let run = Run::begin(&args.out, sweep, args.resume)?;
    let plan = Plan::new(&chosen, &run, &settings);
    plan.refused.iter().for_each(|(place, failure)| tell(place, failure));

    let executor = args.measuring.executor(&local);
    let (cancelled, bar) =
        (recanon_os::catch_endings()?, ui::progress("points", Some(plan.jobs.len() as u64)));
    let finished = plan.measure(run, executor, &settings, &cancelled, |places, outcome| {
        if let Outcome::Failed(failure) = outcome {
            bar.suspend(|| places.iter().for_each(|place| tell(place, failure)));
        }
        bar.inc(1);
    });
    bar.finish_and_clear();
    let status = sum_up(&finished?, &args)?;
    if settings.verify && !args.json && !plan.jobs.is_empty() {
        ui::print(format_args!("--judge-seed {} repeats the trials.", settings.judge_seed))?;
    }
    Ok(status.and(reading))
}

fn sum_up(finished: &Finished, args: &Args) -> Result<Status> {
    for (part, &times) in args.merge.iter().zip(&finished.replaced).filter(|(_, times)| **times > 0) {
        ui::warning(format_args!(
            "{}: replaces {}",
            part.display(),
            recanon_text::count(times, "earlier time")
        ));
    }
    finished.kept.iter().for_each(|kept| ui::kept(&finished.path, kept));
    let summary = Summary::of(finished);
    summary.warnings(&args.out).iter().for_each(ui::warning);
    ui::result(&summary, args.json)?;
    Ok(Status::clean_if(summary.is_whole()))
}

fn tell(place: &Place, failure: &Failure) {
    let (name, Failure { category, reason, .. }) = (place.name(), failure);
    if failure.is_skip() {
        ui::warning(format_args!("{name}: {reason}"));
    } else if category == "error" {
        ui::error(format_args!("{name}: {reason}"));
    } else {
        ui::error(format_args!("{name}: {}: {reason}", category.replace('_', " ")));
    }
}

pub(crate) fn run_worker() -> Result<Status> {
    recanon_bench::serve_native(stdin().lock(), stdout(), compilers::cache()?);
    Ok(Status::Clean)
}

pub(crate) fn run_batch() -> Result<Status> {
    recanon_bench::serve_batch(BufReader::new(stdin()), stdout())?;
    Ok(Status::Clean)
}
