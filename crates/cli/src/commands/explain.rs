//! `recanon explain`: why Inductor is slow at a point, or at many.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use recanon_bench::{Backend, Settings};
use recanon_corpus::Chosen;
use recanon_corpus::top::{self, Measure};
use recanon_explain::{Explained, Ranking};

use crate::measuring::option;
use crate::selection::Selection;
use crate::workers::Workers;
use crate::{Status, flags, sweeps, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Take the points that have the most time to gain by this sweep
    #[arg(long, value_name = "FILE")]
    timings: Option<PathBuf>,
    /// How many of those
    #[arg(long, short = 'n', value_name = "N", default_value_t = 60, requires = "timings")]
    limit: usize,
    /// Also try coordinate descent, combo kernels, multi_kernel, other reductions and fast math
    #[arg(long)]
    ladder: bool,
    /// For one point: also show all nodes and source lines, and the code of each kernel
    #[arg(long, conflicts_with_all = ["json", "markdown"])]
    code: bool,
    /// For one point: write a bug report, with a script that needs only PyTorch
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Where the points run [default: the GPU if there is one]
    #[arg(long)]
    device: Option<flags::Device>,
    /// Set torch._inductor.config.K to the Python literal or string V; may be repeated
    #[arg(long, value_name = "K=V", value_parser = option)]
    inductor_config: Vec<(String, String)>,
    #[command(flatten)]
    workers: Workers,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(mut args: Args) -> Result<Status> {
    if args.timings.is_some() {
        args.selection.widen_if_empty();
    }
    let (mut points, mut status) = args.selection.choose()?;
    if let Some(sweep) = &args.timings {
        keep_the_slowest(&mut points, &args, sweep, &mut status)?;
    }
    let is_one = points.len() == 1 && args.timings.is_none();
    ensure!(is_one || !(args.code || args.markdown), "--code and --markdown are for one point: name it");

    let mut settings = args.workers.settings(Backend::Inductor, args.device)?;
    settings.inductor_config = args.inductor_config.iter().cloned().collect();
    let models = args.selection.models.get();
    let asked = Explained { points: &points, models: &models, settings: &settings, has_ladder: args.ladder };
    let all = recanon_explain::explain(&args.workers.local(), asked, &*recanon_os::catch_endings()?)?;
    for it in &all {
        if let Some(failure) = &it.inductor.failure {
            ui::error(format_args!("{}: {failure}", it.name()));
            status = Status::Findings;
        }
    }
    match &all[..] {
        [one] if args.markdown => {
            let mut scrubber = recanon_report::scrubber_for([&*args.selection.corpus.path]);
            points[0]
                .pattern
                .graph
                .nodes()
                .iter()
                .filter_map(|it| it.source.as_deref())
                .for_each(|it| scrubber.learn(it));
            ui::print(scrubber.scrub(&one.markdown(&script(&points[0], &settings))))
        }
        [one] if args.code => ui::print(format_args!("{one:#}")),
        [one] if is_one => ui::result(one, args.json),
        _ => ui::result(&Ranking::new(&all), args.json),
    }?;
    Ok(status)
}

fn keep_the_slowest(points: &mut Vec<Chosen>, args: &Args, sweep: &Path, status: &mut Status) -> Result<()> {
    let corpus = args.selection.whole_corpus().context("--timings needs a corpus")?;
    let timings = sweeps::timings(sweep, &corpus, status)?;
    let ranking = top::rank(&corpus, Measure::Gap, &args.selection.models.get(), &timings);
    let ranks: HashMap<_, _> =
        ranking.rows.iter().map(|it| format!("{}@{}", it.dir, it.point)).zip(0..).collect();
    points.retain(|it| ranks.contains_key(&it.place.name()));
    points.sort_by_cached_key(|it| ranks[&it.place.name()]);
    points.truncate(args.limit);
    ensure!(!points.is_empty(), "{}: it shows no time to gain at a chosen point", sweep.display());
    Ok(())
}

fn script(point: &Chosen, settings: &Settings) -> String {
    let (graph, mut inputs) = recanon_emit::with_constants(&point.pattern.graph, &point.point().inputs);
    recanon_analysis::mend_to_run(&graph, &mut inputs);
    let title = format!("{}, exported by recanon.", point.place.name());
    recanon_emit::timing_script(&graph, &inputs, &title, &settings.device.into(), &settings.inductor_config)
}
