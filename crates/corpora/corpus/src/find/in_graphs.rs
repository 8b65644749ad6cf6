//! Matching a query in whole graphs, where no region's border stops it.

use std::collections::BTreeSet;
use std::fmt;

use rayon::prelude::*;
use recanon_ir::Diagnostic;
use recanon_pattern::{Matcher, Subject};
use recanon_text::{count, table};
use serde::Serialize;

use super::search::Place;
use crate::WholeGraph;

/// The whole graphs that hold a query, in the order of their models. They display as a table.
#[derive(Serialize)]
#[serde(transparent)]
pub struct GraphHits<'a> {
    found: Vec<Found<'a>>,
    #[serde(skip)]
    searched: usize,
    /// For the graphs that could not be read.
    #[serde(skip)]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize)]
struct Found<'a> {
    model: &'a str,
    graph: &'a str,
    /// How often a step runs the graph, at all its sizes.
    runs: u64,
    matches: Vec<Place<'a>>,
}

impl<'a> GraphHits<'a> {
    /// Searches on the current rayon pool. A graph with several sizes is searched at the first.
    pub fn of(graphs: &'a [WholeGraph], matcher: &Matcher) -> GraphHits<'a> {
        let files = Vec::from_iter(graphs.chunk_by(|a, b| a.place.file == b.place.file));
        let search = |sizes: &&'a [WholeGraph]| {
            let WholeGraph { model, file, content, .. } = &sizes[0];
            let graph = content.as_ref().ok()?.graph();
            let matches =
                Vec::from_iter(matcher.find(&Subject::new(graph)).iter().map(|it| Place::of(graph, it)));
            let runs = sizes
                .iter()
                .filter_map(|it| Some(it.place.share.as_ref()?.runs))
                .fold(0, u64::saturating_add);
            (!matches.is_empty()).then_some(Found { model, graph: file, runs, matches })
        };
        GraphHits {
            found: files.par_iter().filter_map(search).collect(),
            searched: files.len(),
            diagnostics: files.iter().filter_map(|sizes| sizes[0].content.as_ref().err().cloned()).collect(),
        }
    }
}

impl fmt::Display for GraphHits<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |Found { model, graph, runs, matches }: &Found| {
            [format!("{model}/{graph}"), matches.len().to_string(), runs.to_string(), matches[0].to_string()]
        };
        if !self.found.is_empty() {
            let rows = Vec::from_iter(self.found.iter().map(row));
            writeln!(f, "{}", table(["graph", ">matches", ">runs", "first match"], &rows))?;
        }
        write!(f, "Found in {} of {}", self.found.len(), count(self.searched, "whole graph"))?;
        let models = BTreeSet::from_iter(self.found.iter().map(|it| it.model)).len();
        match self.found.iter().map(|it| it.matches.len()).sum() {
            0 => Ok(()),
            matches => write!(f, ": {} in {}", count(matches, "place"), count(models, "model")),
        }
    }
}
