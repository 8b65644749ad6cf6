use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use recanon_corpus::top::{self, Measure, Timings};
use recanon_output::{Kind, Output, replaces_any};

use recanon_text::count;

use crate::{Status, files, flags, reading, sweeps, ui};

const DEFAULT_ROWS: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    corpus: flags::Corpus,
    #[command(flatten)]
    models: flags::Models,
    /// What to rank by, times the occurrences [default: time with --timings, else bytes]
    #[arg(long, value_enum, value_name = "WHAT", requires_ifs = [("time", "timings"), ("gap", "timings")])]
    by: Option<By>,
    /// Sweep results of `recanon bench` or of the public benchmark runner
    #[arg(long, value_name = "FILE")]
    timings: Option<PathBuf>,
    /// List the fewest points that make up this much of the total, such as 90% or 0.9
    #[arg(long, value_name = "SHARE", value_parser = share)]
    cover: Option<f64>,
    /// List at most this many points; 0 for all [default: 20, or all with --cover]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Write the listed points as a benchmark set for the public runner
    #[arg(long, value_name = "FILE")]
    emit_set: Option<PathBuf>,
    #[command(flatten)]
    bind: flags::Bind,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    /// The bytes read and written
    Bytes,
    /// The measured time
    Time,
    /// The time lost against a plain copy of those bytes (SOL)
    Gap,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = match text.strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
        None => text.parse(),
    };
    share
        .ok()
        .filter(|share| *share > 0.0 && *share <= 1.0)
        .ok_or("expected more than 0% and at most 100%, such as 90% or 0.9")
}

pub(crate) fn run(args: Args) -> Result<Status> {
    if let Some(out) = &args.emit_set {
        args.corpus.protect_from(out)?;
        ensure!(!replaces_any(out, &args.timings), "{}: the set would replace the timings", out.display());
    }
    let (corpus, mut status) = reading::corpus(&args.corpus.path, &args.bind)?;
    let timings = match &args.timings {
        Some(path) => sweeps::timings(path, &corpus, &mut status)?,
        None => Timings::default(),
    };
    let by = match args.by.unwrap_or(if args.timings.is_some() { By::Time } else { By::Bytes }) {
        By::Bytes => Measure::Bytes,
        By::Time => Measure::Time,
        By::Gap => Measure::Gap,
    };
    let models = args.models.get();
    let mut ranking = top::rank(&corpus, by, &models, &timings);
    if !models.is_all() && ranking.ranked + ranking.unmeasured == 0 {
        bail!("no model of {} fits --model", args.corpus.path.display());
    }
    if ranking.unmeasured > 0 {
        let lack = match by {
            Measure::Time => "a timing",
            Measure::Gap => "a timing with its SOL",
            _ => "inferred sizes (`recanon check` says why)",
        };
        ui::warning(format_args!("left out {} without {lack}", count(ranking.unmeasured, "point")));
    }

    args.cover.into_iter().for_each(|share| ranking.cover(share));
    if let Some(limit) =
        args.limit.or(args.cover.is_none().then_some(DEFAULT_ROWS)).filter(|&limit| limit > 0)
    {
        ranking.rows.truncate(limit);
    }
    if let Some(path) = &args.emit_set {
        let ranked = [&*args.corpus.path].into_iter().chain(args.timings.as_deref());
        let output = Output::claim(path, Kind::BenchmarkSet, recanon_output::source_of(ranked, ""))?;
        files::save(&output, &ranking.benchmark_set())?;
    }
    ui::result(&ranking, args.json)?;
    Ok(status)
}
