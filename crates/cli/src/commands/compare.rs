use std::path::PathBuf;

use recanon_report::{Comparison, Markup};
use serde::Serialize;

use recanon_text::count;

use crate::{Status, sweeps, ui};

/// The regressions that the error names. The tables have the others.
const NAMED_REGRESSIONS: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The sweep before the change
    base: PathBuf,
    /// The sweep after it
    head: PathBuf,
    #[command(flatten)]
    corpus: sweeps::OptionalCorpus,
    /// Exit with 1 if the head is unfinished, breaks or lacks a point, or is slower by more than this many percent
    #[arg(long, value_name = "PCT", value_parser = percentage)]
    fail_on_regression: Option<f64>,
    /// List at most this many rows in a table, except for failures; 0 for all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20, conflicts_with = "json")]
    limit: usize,
    /// Print the result as Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    version: u32,
    regressions: Option<&'a [String]>,
    #[serde(flatten)]
    comparison: &'a Comparison<'a>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).trim().parse().ok();
    number.filter(|it: &f64| it.is_finite() && *it >= 0.0).ok_or("expected a percentage, such as 5 or 2.5%")
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let mut status = Status::Clean;
    let (base, head) = (sweeps::read(&args.base, &mut status)?, sweeps::read(&args.head, &mut status)?);
    let corpus = args.corpus.read(&mut status)?;
    let comparison = Comparison::of(&base, &head, corpus.as_deref());
    comparison.warnings.iter().for_each(ui::warning);

    let regressions = args.fail_on_regression.map(|percent| comparison.regressions(percent / 100.0));
    if args.json {
        ui::print_json(&Json { version: 1, regressions: regressions.as_deref(), comparison: &comparison })?;
    } else {
        let scrubber = args.markdown.then(|| {
            let mut scrubber =
                recanon_report::scrubber_for([&*args.base, &args.head].into_iter().chain(args.corpus.path()));
            recanon_report::learn_names(&mut scrubber, &[&base, &head], corpus.as_deref());
            scrubber
        });
        let markup = scrubber.as_ref().map_or(Markup::Plain, Markup::Markdown);
        ui::print(comparison.to_text(markup, if args.limit == 0 { usize::MAX } else { args.limit }))?;
    }
    if let Some(names) = regressions.filter(|names| !names.is_empty()) {
        let shown = &names[..names.len().min(NAMED_REGRESSIONS)];
        let rest = if shown.len() < names.len() { ", ..." } else { "" };
        ui::error(format_args!("{}: {}{rest}", count(names.len(), "regression"), shown.join(", ")));
        return Ok(Status::Findings);
    }
    Ok(if comparison.compared() == 0 { Status::Findings } else { status })
}
