//! `recanon bench`: times points, and saves each result as it comes.

use std::io::{BufReader, stdin, stdout};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use recanon_bench::{Backend, Device, Executor, Plan, Settings};
use recanon_sweep::{Failure, Finished, Outcome, Place, Run, Setup, Shard, Summary, Sweep};

use crate::selection::Selection;
use crate::workers::Workers;
use crate::{Status, compilers, flags, ui};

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
    /// Where they run [default: the GPU if there is one]
    #[arg(long)]
    device: Option<flags::Device>,
    #[command(flatten)]
    workers: Workers,
    /// Set torch._inductor.config.K to the Python literal or string V; may be repeated
    #[arg(long, value_name = "K=V", value_parser = option)]
    inductor_config: Vec<(String, String)>,
    /// Write sizes and constants into native kernels, instead of passing them
    #[arg(long)]
    specialize: bool,
    /// Judge each point's results, as `recanon judge` does
    #[arg(long)]
    verify: bool,
    /// Repeat the trials of the sweep that printed this seed [default: a new one]
    #[arg(long, value_name = "N", requires = "verify")]
    judge_seed: Option<u64>,
    /// Leave the L2 cache warm between timed runs
    #[arg(long)]
    warm_l2: bool,
    /// The seed of the inputs [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Keep the times that the file has, and measure the other points
    #[arg(long)]
    resume: bool,
    /// Where the workers run; ray uses the cluster at $RAY_ADDRESS, or starts one here
    #[arg(long, default_value = "local", value_parser = ["local", "ray"])]
    executor: String,
    /// Measure one of N parts; number them from 0 or from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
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

fn option(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    pair.map(|(name, value)| (name.trim().into(), value.trim().into()))
        .ok_or("expected K=V, such as max_autotune=True")
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let shard =
        text.split_once('/').and_then(|(part, parts)| Shard::new(part.parse().ok()?, parts.parse().ok()?));
    shard.ok_or("expected I/N, with I at most N, such as 2/8")
}

impl Args {
    fn settings(&self) -> Result<Settings> {
        let backend = match self.backend {
            BackendFlag::Inductor => Backend::Inductor,
            BackendFlag::Eager => Backend::Eager,
            BackendFlag::Oracle => Backend::Oracle,
            BackendFlag::Native => Backend::Native,
        };
        ensure!(
            self.inductor_config.is_empty() || backend == Backend::Inductor,
            "--inductor-config needs --backend inductor"
        );
        ensure!(!self.specialize || backend == Backend::Native, "--specialize needs --backend native");
        let on_ray = self.executor == "ray";
        ensure!(
            !on_ray || self.workers.gpus.is_empty(),
            "--gpus cannot be used with Ray, which hands out the GPUs"
        );
        // The machine that drives a cluster need not have a GPU itself.
        let is_remote = on_ray && std::env::var_os("RAY_ADDRESS").is_some_and(|address| !address.is_empty());
        let mut settings =
            self.workers.settings(backend, self.device.or(is_remote.then_some(flags::Device::Cuda)))?;
        settings.inductor_config = self.inductor_config.iter().cloned().collect();
        (settings.verify, settings.judge_seed) =
            (self.verify, self.judge_seed.unwrap_or(settings.judge_seed));
        (settings.warm_l2, settings.seed) = (self.warm_l2, self.seed.unwrap_or(0));
        settings.specialize = self.specialize;
        Ok(settings)
    }

    /// The conditions that flags ask for.
    fn stated(&self) -> Setup {
        let mut stated = Setup::default();
        stated.device = self.device.map(|device| device.name().into());
        (stated.seed, stated.l2) = (self.seed, self.warm_l2.then(|| "warm".into()));
        stated.specialize = self.specialize.then_some(true);
        stated.inductor_config =
            self.inductor_config.iter().map(|(name, it)| (name.clone(), it.as_str().into())).collect();
        stated
    }
}

pub(crate) fn run(args: Args) -> Result<Status> {
    args.selection.corpus.protect_from(&args.out)?;
    let is_the_set = recanon_output::replaces_any(&args.out, &args.selection.set);
    ensure!(!is_the_set, "{}: would replace the set", args.out.display());
    if !args.merge.is_empty() {
        return sum_up(&Run::merge(&args.merge, &args.stated(), &args.out)?, &args);
    }
    let (chosen, reading) = args.selection.choose()?;
    let settings = args.settings()?;
    let local = args.workers.local();
    if let Some(name) = local.disturbed_option(&settings) {
        ui::warning(format_args!(
            "{name} can time kernels while compiling, which other workers disturb; --workers 1 avoids that"
        ));
    }
    if settings.backend == Backend::Native && args.executor != "ray" {
        // What a worker would warn of goes only to its log.
        let cache = compilers::cache()?;
        if settings.device == Device::Cpu {
            compilers::open(recanon_native::Target::Cpu, "", cache)?;
        }
    }
    let mut setup = settings.setup();
    setup.timestamp = Some(jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string());
    setup.bind =
        args.selection.bind.bindings().iter().map(|(symbol, &value)| (symbol.clone(), value)).collect();
    let mut sweep = Sweep::new(setup);
    sweep.select(chosen.iter().map(|point| point.place.clone()).collect(), args.shard);
    let run = Run::begin(&args.out, sweep, args.resume)?;
    let plan = Plan::new(&chosen, &run, &settings);
    plan.refused.iter().for_each(|(place, failure)| tell(place, failure));

    let executor = if args.executor == "ray" { Executor::Ray(&local) } else { Executor::Local(&local) };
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
