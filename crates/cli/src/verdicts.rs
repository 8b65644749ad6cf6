//! Showing a comparison, and the status that it amounts to.

use std::path::Path;

use anyhow::Result;
use recanon_corpus::Corpus;
use recanon_report::{Comparison, Markup};
use recanon_sweep::Sweep;
use recanon_text::count;
use serde::Serialize;

use crate::{Status, ui};

/// The regressions that the error names. The tables have the others.
const NAMED_REGRESSIONS: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Verdicts {
    /// Exit with 1 if the head is unfinished, breaks or lacks a point, or is slower by more than this many percent
    #[arg(long, value_name = "PCT", value_parser = percentage)]
    fail_on_regression: Option<f64>,
    /// List at most this many rows in a table, except for failures; 0 for all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20, conflicts_with = "json")]
    limit: usize,
    /// Print the result as Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    pub(crate) markdown: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Serialize)]
pub(crate) struct Json<'a> {
    version: u32,
    regressions: Option<Vec<String>>,
    #[serde(flatten)]
    comparison: &'a Comparison<'a>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).trim().parse().ok();
    number.filter(|it: &f64| it.is_finite() && *it >= 0.0).ok_or("expected a percentage, such as 5 or 2.5%")
}

impl Verdicts {
    /// Markdown is posted, so it is cleared of the names that `paths`, `sweeps` and `corpus` give away.
    pub(crate) fn in_markup<'a, T>(
        &self,
        paths: impl IntoIterator<Item = &'a Path>,
        sweeps: &[&Sweep],
        corpus: Option<&Corpus>,
        write: impl FnOnce(Markup) -> T,
    ) -> T {
        if !self.markdown {
            return write(Markup::Plain);
        }
        let mut scrubber = recanon_report::scrubber_for(paths);
        recanon_report::learn_names(&mut scrubber, sweeps, corpus);
        write(Markup::Markdown(&scrubber))
    }

    pub(crate) fn as_json<'a>(&self, comparison: &'a Comparison) -> Json<'a> {
        let regressions = self.fail_on_regression.map(|percent| comparison.regressions(percent / 100.0));
        Json { version: 1, regressions, comparison }
    }

    pub(crate) fn as_text(&self, comparison: &Comparison, markup: Markup) -> String {
        comparison.to_text(markup, if self.limit == 0 { usize::MAX } else { self.limit })
    }

    pub(crate) fn show(&self, comparison: &Comparison, markup: Markup) -> Result<Status> {
        comparison.warnings.iter().for_each(ui::warning);
        if self.json {
            ui::print_json(&self.as_json(comparison))?;
        } else {
            ui::print(self.as_text(comparison, markup))?;
        }
        Ok(self.status(comparison))
    }

    pub(crate) fn status(&self, comparison: &Comparison) -> Status {
        let names = self.as_json(comparison).regressions.unwrap_or_default();
        if !names.is_empty() {
            let shown = &names[..names.len().min(NAMED_REGRESSIONS)];
            let rest = if shown.len() < names.len() { ", ..." } else { "" };
            ui::error(format_args!("{}: {}{rest}", count(names.len(), "regression"), shown.join(", ")));
        }
        Status::clean_if(names.is_empty() && comparison.compared() > 0)
    }
}
