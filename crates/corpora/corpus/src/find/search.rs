//! Matching a query at every point.

use std::collections::BTreeSet;
use std::fmt;

use rayon::prelude::*;
use recanon_pattern::{Matcher, Subject};
use recanon_text::{count, table};
use serde::Serialize;
use serde_json::{Map, Value};

use super::Filter;
use crate::{Corpus, Pattern};

/// The patterns that hold a query, in the corpus's order. They display as a table.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Hits<'a> {
    found: Vec<Found<'a>>,
    #[serde(skip)]
    searched: usize,
}

/// A pattern that holds the query.
#[derive(Serialize)]
struct Found<'a> {
    dir: &'a str,
    matches: Vec<Place<'a>>,
    /// The points at which it matches and that pass the filters, and their models.
    points: Vec<&'a str>,
    models: BTreeSet<&'a str>,
}

#[derive(Serialize)]
struct Place<'a> {
    #[serde(skip)]
    index: usize,
    node: &'a str,
    /// As at the first point where it matches.
    captures: Map<String, Value>,
}

impl<'a> Hits<'a> {
    /// Searches on the current rayon pool.
    pub fn of(corpus: &'a Corpus, matcher: &Matcher, filter: &Filter) -> Hits<'a> {
        let found = corpus.patterns.par_iter().filter_map(|pattern| search(pattern, matcher, filter));
        Hits { found: found.collect(), searched: corpus.patterns.len() }
    }

    /// Whether no pattern holds it.
    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }
}

fn search<'a>(pattern: &'a Pattern, matcher: &Matcher, filter: &Filter) -> Option<Found<'a>> {
    let Pattern { name, graph, points, .. } = pattern;
    let mut found = Found { dir: name, matches: Vec::new(), points: Vec::new(), models: BTreeSet::new() };
    let mut subject = Subject::new(graph);
    if !matcher.could_match(&subject) {
        return None;
    }
    for point in points.iter().filter(|point| filter.admits(point)) {
        subject.set_inputs(&point.inputs);
        let matches = matcher.find(&subject);
        if matches.is_empty() || !filter.admits_reductions(&subject) {
            continue;
        }
        for one in matches {
            if let Err(at) = found.matches.binary_search_by_key(&one.node, |place| place.index) {
                let captures =
                    one.captures.iter().map(|(name, held)| (name.to_string(), held.python(graph).into()));
                let node = &graph.nodes()[one.node].name;
                found.matches.insert(at, Place { index: one.node, node, captures: captures.collect() });
            }
        }
        found.points.push(&point.id);
        let models = point.usages.iter().map(|usage| usage.model.as_str());
        found.models.extend(models.filter(|model| filter.models.includes(model)));
    }
    (!found.matches.is_empty()).then_some(found)
}

impl fmt::Display for Hits<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |found: &Found| {
            let Place { node, captures, .. } = &found.matches[0];
            let captures = captures
                .iter()
                .map(|(name, held)| format!("  ${name}={}", held.as_str().unwrap_or_default()));
            let [matches, points, models] =
                [found.matches.len(), found.points.len(), found.models.len()].map(|n| n.to_string());
            [found.dir.into(), matches, points, models, format!("{node}{}", captures.collect::<String>())]
        };
        if !self.is_empty() {
            let rows = Vec::from_iter(self.found.iter().map(row));
            writeln!(f, "{}", table(["pattern", ">matches", ">points", ">models", "first match"], &rows))?;
        }
        write!(f, "Found in {} of {}", self.found.len(), count(self.searched, "pattern"))
    }
}
