//! One HTML file that holds its styles, scripts and data. Input reaches it only as JSON, which the scripts in
//! `page/` turn into text nodes.

mod explained;
mod graph;
mod kernels;
mod packed;
mod patterns;
mod scrubbed;

use recanon_corpus::Corpus;
use recanon_scrub::Scrubber;
use recanon_sweep::{Setup, Sweep};
use recanon_trace::Recording;
use serde::Serialize;
use serde_json::Value;

pub use self::explained::Explanations;
use crate::Comparison;
use crate::compare::shortfall;

macro_rules! joined {
    ($($file:literal),*) => { concat!($(include_str!(concat!("../../page/", $file))),*) };
}

const HEAD: &str = joined!("head.html");
const STYLES: &str = joined!("page.css", "table.css", "chart.css", "graph.css", "code.css");
/// They share one scope, and each uses only those before it.
const SCRIPTS: &str = joined!(
    "dom.js",
    "address.js",
    "format.js",
    "data.js",
    "table.js",
    "step.js",
    "chart.js",
    "points.js",
    "layout.js",
    "graph.js",
    "diff.js",
    "pattern.js",
    "patterns.js",
    "movers.js",
    "models.js",
    "kernels.js",
    "causes.js",
    "traces.js",
    "overview.js",
    "main.js"
);

/// Why a page could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PageError {
    /// Its data could not be encoded.
    #[error("could not encode the page's data: {0}")]
    Encoding(#[from] serde_json::Error),
}

/// What a page shows. Each part may be left out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Page<'a> {
    /// The patterns, their graphs and their models.
    pub corpus: Option<&'a Corpus>,
    /// The times, with a name for the reader.
    pub sweep: Option<(&'a str, &'a Sweep)>,
    /// An earlier sweep to compare them with.
    pub base: Option<(&'a str, &'a Sweep)>,
    /// Kernels to show beside their IR.
    pub trace: Option<&'a Recording>,
    /// An earlier trace, and the JSON of what `recanon-trace-diff` finds between the two.
    pub base_trace: Option<(&'a Recording, &'a Value)>,
    /// Why points are slow.
    pub explanations: Option<&'a Explanations>,
    /// Knows the names to leave out, besides those that the other parts give away.
    pub scrubber: Scrubber,
}

#[derive(Serialize)]
struct Data<'a> {
    /// The base first.
    sweeps: Vec<(&'a str, &'a Setup)>,
    warnings: Vec<String>,
    #[serde(flatten)]
    listing: patterns::Listing<'a>,
    /// Without its points, whose verdicts the listing has.
    comparison: Option<Comparison<'a>>,
    kernels: Vec<kernels::Kernel<'a>>,
    #[serde(rename = "traceDiff")]
    trace_diff: Option<Value>,
    explained: Vec<Value>,
}

impl Page<'_> {
    /// The text of the file, and the warnings that it shows. It is made on the current rayon pool.
    pub fn render(&self) -> Result<(String, Vec<String>), PageError> {
        let named = Vec::from_iter(self.base.into_iter().chain(self.sweep));
        let sweeps = Vec::from_iter(named.iter().map(|(_, sweep)| *sweep));
        let mut scrubber = self.scrubber.clone();
        crate::learn_names(&mut scrubber, &sweeps, self.corpus);
        let traces = self.trace.into_iter().chain(self.base_trace.map(|it| it.0));
        traces.for_each(|trace| kernels::learn_names(&mut scrubber, trace));
        self.explanations.into_iter().for_each(|it| it.learn_names(&mut scrubber));
        let mut comparison = match sweeps[..] {
            [base, head] => Some(Comparison::of(base, head, self.corpus)),
            _ => None,
        };
        let changes = comparison.as_mut().map(|it| std::mem::take(&mut it.points)).unwrap_or_default();
        // Diffs are shown only where they are packed.
        comparison.iter_mut().flat_map(|it| &mut it.graphs).for_each(|graph| graph.pair = None);
        let listing = patterns::Listing::of(self.corpus, &sweeps, &changes, &scrubber)?;
        let warnings = match &comparison {
            Some(comparison) => comparison.warnings.clone(),
            None => self.warnings(&sweeps, listing.unplaced),
        };
        let data = Data {
            sweeps: named.iter().map(|(name, sweep)| (*name, &sweep.setup)).collect(),
            warnings,
            listing,
            comparison,
            kernels: self.trace.map(|trace| kernels::of(trace, &scrubber)).transpose()?.unwrap_or_default(),
            trace_diff: self.base_trace.map(|it| kernels::changes(it.1, &scrubber)).transpose()?,
            explained: self.explanations.map(|it| it.listing(&scrubber)).transpose()?.unwrap_or_default(),
        };
        // Only a `<` could end the element early, and in JSON it can stand only inside a string.
        let json = scrubbed::json(&data, &scrubber)?.replace('<', r"\u003c");
        let html = format!(
            "{HEAD}<style>\n{STYLES}</style>\n<script id=\"data\" type=\"application/json\">{json}</script>\n\
             <script type=\"module\">\n{SCRIPTS}</script>\n"
        );
        Ok((html, data.warnings))
    }

    /// The JSON of its sweep for PyTorch's benchmark dashboard, with the times of coordinate descent if it has them.
    pub fn to_dashboard(&self) -> String {
        let records = self.sweep.map_or_else(
            || serde_json::json!([]),
            |(_, sweep)| {
                let mut scrubber = self.scrubber.clone();
                crate::learn_names(&mut scrubber, &[sweep], self.corpus);
                let tuned = sweep.setup.tuned.then(|| sweep.tuned());
                crate::dashboard::records(tuned.as_ref().unwrap_or(sweep), self.corpus, &scrubber)
            },
        );
        recanon_ir::json::to_pretty(&records)
    }

    fn warnings(&self, sweeps: &[&Sweep], unplaced: usize) -> Vec<String> {
        let shortfalls = sweeps.iter().filter_map(|sweep| Some(format!("the sweep {}", shortfall(sweep)?)));
        let unplaced = (self.corpus.is_some() && unplaced > 0)
            .then(|| format!("the corpus lacks {unplaced} of the sweep's points, so they are in no model"));
        let of_steps = sweeps.last().zip(self.corpus).map(|(sweep, corpus)| corpus.steps_in(sweep).1);
        shortfalls.chain(unplaced).chain(of_steps.unwrap_or_default()).collect()
    }
}
