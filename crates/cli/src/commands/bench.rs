//! `recanon bench`: times points, and saves each result as it comes.

use std::io::{BufReader, stdin, stdout};
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use recanon_bench::{Backend, Device, Plan, Settings};
use recanon_corpus::Chosen;
use recanon_sweep::{Failure, Finished, Outcome, Place, Run, Summary, Sweep};

use crate::measuring::{self, Measuring};
use crate::selection::Selection;
use crate::{Status, compilers, reading, ui};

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
    /// Time whole graphs instead of points, and split their time; names are then MODEL or MODEL/FILE
    #[arg(long, conflicts_with_all = ["set", "find", "all_shapes", "verify", "sizes"])]
    graphs: bool,
    /// Compile the points of dynamic graphs with their sizes left open, as their models did
    #[arg(long)]
    dynamic: bool,
    /// Time each point at these sizes instead, in the order of `recanon show`; may be repeated
    #[arg(long, value_name = "N,N", value_parser = sizes, conflicts_with = "dynamic")]
    sizes: Vec<Sizes>,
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
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["patterns", "resume", "shard", "set", "find", "globs", "backend", "verify", "graphs", "sizes"])]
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

#[derive(Clone)]
struct Sizes(Vec<u64>);

fn sizes(text: &str) -> Result<Sizes, &'static str> {
    let sizes = text.split(',').map(|size| size.trim().parse()).collect::<Result<_, _>>();
    sizes.map(Sizes).map_err(|_| "expected whole numbers with commas between them, such as 64,1024")
}

impl Args {
    fn points(&self) -> Result<(Vec<Chosen>, Status)> {
        let (mut chosen, status) = self.selection.choose()?;
        if let Some(corpus) = self.dynamic.then(|| self.selection.whole_corpus()).flatten() {
            recanon_corpus::make_dynamic(&self.selection.corpus.path, &corpus, &mut chosen)?;
        }
        let has_dynamic = chosen.iter().any(|point| point.dynamic.is_some());
        ensure!(has_dynamic || !self.dynamic, "no selected point is in a dynamic graph that the corpus has");
        if self.sizes.is_empty() {
            return Ok((chosen, status));
        }
        let each = chosen.iter().flat_map(|point| self.sizes.iter().map(move |Sizes(sizes)| (point, sizes)));
        let resized = each
            .map(|(point, sizes)| point.resized(sizes).map_err(|cause| anyhow!("{}: {cause}", point.name())));
        Ok((resized.collect::<Result<_>>()?, status))
    }

    fn settings(&self) -> Result<Settings> {
        let backend = match self.backend {
            BackendFlag::Inductor => Backend::Inductor,
            BackendFlag::Eager => Backend::Eager,
            BackendFlag::Oracle => Backend::Oracle,
            BackendFlag::Native => Backend::Native,
        };
        ensure!(!self.specialize || backend == Backend::Native, "--specialize needs --backend native");
        ensure!(!self.dynamic || backend == Backend::Inductor, "--dynamic needs --backend inductor");
        ensure!(
            !self.graphs || backend != Backend::Oracle,
            "an oracle is written for a point, and not for a whole graph"
        );
        ensure!(
            self.sizes.is_empty() || backend != Backend::Oracle,
            "an oracle is written for its points' own sizes"
        );
        let mut settings = self.measuring.settings(backend)?;
        (settings.dynamic, settings.graphs) = (self.dynamic, self.graphs);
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
        (stated.specialize, stated.dynamic) = (args.specialize.then_some(true), args.dynamic);
        return sum_up(&Run::merge(&args.merge, &stated, &args.out)?, &args);
    }
    let Selection { corpus: root, bind, .. } = &args.selection;
    let ((chosen, reading), graphs, corpus) = if args.graphs {
        let (corpus, status) = reading::corpus(&root.path, bind)?;
        ((Vec::new(), status), args.selection.choose_graphs(&corpus)?, Some(corpus))
    } else {
        (args.points()?, Vec::new(), None)
    };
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
    let places = chosen.iter().map(|point| &point.place).chain(graphs.iter().map(|graph| &graph.place));
    sweep.select(places.cloned().collect(), args.measuring.shard);
    let run = Run::begin(&args.out, sweep, args.resume)?;
    let plan = match &corpus {
        Some(corpus) => Plan::of_graphs(
            &Vec::from_iter(run.to_measure().iter().map(|&at| &graphs[at])),
            corpus,
            &settings,
        ),
        None => Plan::new(&chosen, &run, &settings),
    };
    plan.refused.iter().for_each(|(place, failure)| tell(place, failure));

    let executor = args.measuring.executor(&local);
    let (cancelled, bar) = (
        recanon_os::catch_endings()?,
        ui::progress(if args.graphs { "graphs" } else { "points" }, Some(plan.jobs.len() as u64)),
    );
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
