//! Matching a query at every point.

use std::collections::BTreeSet;
use std::fmt;

use rayon::prelude::*;
use recanon_ir::Graph;
use recanon_pattern::{Match, Matcher, Subject};
use recanon_text::{count, percent, table, time};
use serde::Serialize;
use serde_json::{Map, Value};

use super::Filter;
use crate::top::{Measure, Timings, rank};
use crate::{Corpus, Models, Pattern};

/// The patterns that hold a query, in the corpus's order. They display as a table.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Hits<'a> {
    found: Vec<Found<'a>>,
    #[serde(skip)]
    searched: usize,
    /// The time of all the points that were timed, and of their models' steps if those are known.
    #[serde(skip)]
    all_us: Option<(f64, Option<f64>)>,
}

/// A pattern that holds the query.
#[derive(Serialize)]
struct Found<'a> {
    dir: &'a str,
    matches: Vec<Place<'a>>,
    /// The points at which it matches and that pass the filters, and their models.
    points: Vec<&'a str>,
    models: BTreeSet<&'a str>,
    /// Of all their runs, as far as they were timed.
    #[serde(skip_serializing_if = "Option::is_none")]
    time_us: Option<f64>,
}

#[derive(Serialize)]
pub(super) struct Place<'a> {
    #[serde(skip)]
    index: usize,
    node: &'a str,
    /// As at the first point where it matches.
    captures: Map<String, Value>,
}

impl<'a> Place<'a> {
    pub(super) fn of(graph: &'a Graph, found: &Match) -> Place<'a> {
        let captures =
            found.captures.iter().map(|(name, held)| (name.to_string(), held.python(graph).into()));
        Place { index: found.node, node: &graph.nodes()[found.node].name, captures: captures.collect() }
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.node)?;
        self.captures
            .iter()
            .try_for_each(|(name, held)| write!(f, "  ${name}={}", held.as_str().unwrap_or_default()))
    }
}

impl<'a> Hits<'a> {
    /// Searches on the current rayon pool.
    pub fn of(corpus: &'a Corpus, matcher: &Matcher, filter: &Filter) -> Hits<'a> {
        let found = corpus.patterns.par_iter().filter_map(|pattern| search(pattern, matcher, filter));
        Hits { found: found.collect(), searched: corpus.patterns.len(), all_us: None }
    }

    /// Adds the time that `models` spend in what was found.
    pub fn weigh(&mut self, corpus: &Corpus, models: &Models, timings: &Timings) {
        let ranking = rank(corpus, Measure::Time, models, timings);
        for found in &mut self.found {
            let rows =
                ranking.rows.iter().filter(|it| it.dir == found.dir && found.points.contains(&it.point));
            found.time_us = rows.map(|it| it.weight).reduce(|sum, next| sum + next);
        }
        self.all_us = Some((ranking.total, ranking.steps_us));
    }

    /// Whether no pattern holds it.
    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }
}

fn search<'a>(pattern: &'a Pattern, matcher: &Matcher, filter: &Filter) -> Option<Found<'a>> {
    let Pattern { name, graph, points, .. } = pattern;
    let mut found =
        Found { dir: name, matches: Vec::new(), points: Vec::new(), models: BTreeSet::new(), time_us: None };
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
                found.matches.insert(at, Place::of(graph, &one));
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
            let [matches, points, models] =
                [found.matches.len(), found.points.len(), found.models.len()].map(|n| n.to_string());
            let taken = found.time_us.map_or("-".into(), time);
            [found.dir.into(), matches, points, models, taken, found.matches[0].to_string()]
        };
        let (rows, header) = (
            self.found.iter().map(row),
            ["pattern", ">matches", ">points", ">models", ">time", "first match"],
        );
        fn untimed<T>([pattern, matches, points, models, _, first]: [T; 6]) -> [T; 5] {
            [pattern, matches, points, models, first]
        }
        match self.all_us {
            _ if self.is_empty() => return write!(f, "Found in 0 of {}", count(self.searched, "pattern")),
            Some(_) => writeln!(f, "{}", table(header, &Vec::from_iter(rows)))?,
            None => writeln!(f, "{}", table(untimed(header), &Vec::from_iter(rows.map(untimed))))?,
        }
        let points = count(self.found.iter().map(|it| it.points.len()).sum(), "point");
        let models = count(BTreeSet::from_iter(self.found.iter().flat_map(|it| &it.models)).len(), "model");
        write!(
            f,
            "Found in {} of {}: {points} of {models}",
            self.found.len(),
            count(self.searched, "pattern")
        )?;
        let Some((kernels_us, steps_us)) = self.all_us else { return Ok(()) };
        let found_us = self.found.iter().filter_map(|it| it.time_us).fold(0.0, |sum, next| sum + next);
        let (all_us, whole) =
            steps_us.map_or((kernels_us, "the captured kernels only"), |it| (it, "the whole steps"));
        write!(
            f,
            ", which take {}, {} of {whole}",
            time(found_us),
            percent(found_us / all_us.max(f64::MIN_POSITIVE))
        )
    }
}
