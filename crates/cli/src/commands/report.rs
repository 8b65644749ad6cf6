use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use recanon_output::{Kind, Output, replaces_any};
use recanon_replay::Assembler;
use recanon_report::{Explanations, Page, scrubber_for, shortest_name};
use recanon_trace::Recording;
use recanon_trace_diff::TraceDiff;

use crate::{Status, files, flags, sweeps, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A sweep to show, or a base and a head to compare
    #[arg(value_name = "SWEEP")]
    sweeps: Vec<PathBuf>,
    #[command(flatten)]
    corpus: sweeps::OptionalCorpus,
    /// A parsed or raw Triton trace, whose kernels are shown beside their IR; a second is set against the first
    #[arg(long, value_name = "DIR")]
    trace: Vec<PathBuf>,
    /// What `recanon explain --json` has printed
    #[arg(long, value_name = "FILE")]
    explained: Option<PathBuf>,
    /// The page to write
    #[arg(long, short, value_name = "FILE", default_value = "report.html")]
    out: PathBuf,
    /// Write one sweep to this file instead, as records for PyTorch's benchmark dashboard
    #[arg(long, value_name = "FILE", conflicts_with_all = ["out", "trace", "explained"])]
    dashboard: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    ensure!(args.sweeps.len() <= 2, "a report shows at most two sweeps");
    ensure!(args.trace.len() <= 2, "a report shows at most two traces");
    ensure!(args.dashboard.is_none() || args.sweeps.len() == 1, "--dashboard takes one sweep");
    ensure!(
        args.corpus.path().is_some()
            || args.sweeps.iter().chain(&args.trace).chain(&args.explained).next().is_some(),
        "nothing to show: there is no `repros` here; give --corpus, a sweep or --trace"
    );
    let mut status = Status::Clean;
    let mut named = Vec::new();
    for path in &args.sweeps {
        named.push((shortest_name(path, &args.sweeps), sweeps::read(path, &mut status)?));
    }
    let traces = args.trace.iter().map(|path| trace(path, &mut status)).collect::<Result<Vec<_>>>()?;
    let explanations = args.explained.as_deref().map(explanations).transpose()?;
    let inputs =
        args.sweeps.iter().chain(&args.explained).chain(traces.iter().flat_map(|trace| &trace.files));
    let (out, kind) = args.dashboard.as_ref().map_or((&args.out, Kind::Report), |it| (it, Kind::Dashboard));
    ensure!(!replaces_any(out, inputs), "{}: the page would replace one of its inputs", out.display());
    if let Some(path) = args.corpus.path() {
        flags::Corpus { path: path.into() }.protect_from(out)?;
    }
    let shown = args
        .sweeps
        .iter()
        .chain(&args.trace)
        .chain(&args.explained)
        .map(PathBuf::as_path)
        .chain(args.corpus.path());
    let output = Output::claim(out, kind, recanon_output::source_of(shown, ""))?;
    let corpus = args.corpus.read(&mut status)?;

    let mut latest_first = named.iter().rev().map(|(name, sweep)| (&**name, sweep));
    let mut page = Page::default();
    page.scrubber = scrubber_for(args.sweeps.iter().map(PathBuf::as_path).chain(args.corpus.path()));
    (page.sweep, page.base) = (latest_first.next(), latest_first.next());
    (page.corpus, page.trace, page.explanations) = (corpus.as_deref(), traces.last(), explanations.as_ref());
    let diff = match &traces[..] {
        [before, after] => {
            Some(serde_json::to_value(TraceDiff::new([before, after], &Assembler::for_any_driver()))?)
        }
        _ => None,
    };
    page.base_trace = traces.first().zip(diff.as_ref());
    let (text, warnings) =
        if args.dashboard.is_some() { (page.to_dashboard(), Vec::new()) } else { page.render()? };
    warnings.iter().for_each(ui::warning);
    files::save(&output, &text)?;
    ui::print(format_args!("Wrote {} ({})", out.display(), recanon_text::bytes(text.len() as u64)))?;
    Ok(status)
}

fn explanations(path: &Path) -> Result<Explanations> {
    let file = std::fs::read(path).with_context(|| path.display().to_string())?;
    Explanations::parse(&file)
        .with_context(|| format!("{}: not what `explain --json` prints", path.display()))
}

fn trace(path: &Path, status: &mut Status) -> Result<Recording> {
    let recording = Recording::read(path)?;
    ui::diagnostics(&recording.diagnostics);
    ensure!(!recording.compilations().is_empty(), "{}: this trace holds no compilation", path.display());
    if !recording.diagnostics.is_empty() {
        *status = Status::Findings;
    }
    let orphans = recording.launches.iter().filter(|it| recording.compilation_of(it).is_none()).count();
    if orphans > 0 {
        ui::warning(format_args!(
            "{}: left out {orphans} of its launches, which fit no single compilation",
            path.display()
        ));
    }
    Ok(recording)
}
