//! Every pattern and point that the corpus or a sweep names.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;
use recanon_corpus::{Corpus, Pattern, Point};
use recanon_pattern::{Library, Matcher, Operands, Subject};
use recanon_scrub::Scrubber;
use recanon_sweep::{Code, Numerics, Step, Sweep};
use serde::Serialize;
use serde_json::json;

use super::{graph, packed};
use crate::outcomes::{self, Row};
use crate::{Change, Outcome, PointChange};

#[derive(Serialize)]
pub(super) struct Listing<'a> {
    models: Vec<&'a str>,
    /// For each model, what the last sweep says of its whole graphs, or else the one before.
    steps: Vec<Option<Step<'a>>>,
    patterns: Vec<ListedPattern<'a>>,
    /// The points that the corpus lacks.
    #[serde(skip)]
    pub(super) unplaced: usize,
}

#[derive(Default, Serialize)]
struct ListedPattern<'a> {
    name: &'a str,
    nodes: Option<usize>,
    operators: BTreeSet<&'a str>,
    /// The built-in queries that it matches.
    tags: BTreeSet<&'static str>,
    graph: Option<String>,
    /// The corpus's in its order, which is that of the graph's labels; then any others.
    points: Vec<ListedPoint<'a>>,
}

#[derive(Serialize)]
struct ListedPoint<'a> {
    id: &'a str,
    bytes: Option<u64>,
    largest: Option<String>,
    /// An index into the models, and that model's runs.
    uses: Vec<(usize, u64)>,
    /// One for each sweep, or none if no sweep names the point.
    outcomes: Vec<Outcome<'a>>,
    change: Option<Change>,
    ratio: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    numerics: Option<Numerics>,
    #[serde(rename = "packedDiff", skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

impl<'a> Listing<'a> {
    pub(super) fn of(
        corpus: Option<&'a Corpus>,
        sweeps: &[&'a Sweep],
        changes: &[PointChange<'a>],
        scrubber: &Scrubber,
    ) -> serde_json::Result<Listing<'a>> {
        let stored = corpus.map_or(&[][..], |corpus| &corpus.patterns);
        let usages = stored.iter().flat_map(|pattern| &pattern.points).flat_map(|point| &point.usages);
        let mut steps = BTreeMap::from_iter(sweeps.iter().flat_map(|it| it.steps()));
        steps.retain(|model, step| corpus.is_none_or(|it| it.has_points_of(model, step)));
        let models = usages.map(|usage| usage.model.as_str()).chain(steps.keys().copied());
        let models = Vec::from_iter(BTreeSet::from_iter(models));
        let changed = changes
            .par_iter()
            .filter_map(|it| Some((it, it.pair.filter(|it| it.code == Some(Code::Changed))?)));
        let packed = changed.map(|(it, pair)| {
            let shown = json!({"diff": pair.diff, "causes": pair.causes, "fault": pair.fault});
            Ok(((it.dir, it.point), packed::pack(&shown, scrubber)?))
        });
        let diffs: HashMap<_, _> = packed.collect::<serde_json::Result<_>>()?;
        let changes: HashMap<_, _> = changes.iter().map(|it| ((it.dir, it.point), it)).collect();
        let listed = |name @ (_, id), point: Option<&Point>, row: Option<Row<'a>>| {
            let outcomes = row.map(|row| row.outcomes).unwrap_or_default();
            let recorded = outcomes.iter().rev().find_map(|outcome| outcome.time()?.bytes);
            let usages = point.into_iter().flat_map(|point| &point.usages);
            ListedPoint {
                id,
                bytes: recorded.or_else(|| point?.bytes),
                largest: point.and_then(largest_input),
                uses: usages
                    .map(|it| (models.partition_point(|name| **name < *it.model), it.weight))
                    .collect(),
                outcomes,
                change: changes.get(&name).map(|it| it.change),
                ratio: changes.get(&name).and_then(|it| it.ratio),
                numerics: changes.get(&name).and_then(|it| it.pair?.numerics),
                diff: diffs.get(&name).cloned(),
            }
        };

        let mut rows = outcomes::line_up(sweeps, corpus);
        rows.retain(|_, row| row.share.is_none());
        let tagger = Tagger::new();
        let described: Vec<_> =
            stored.par_iter().map(|it| describe(it, &tagger, scrubber)).collect::<Result<_, _>>()?;
        let mut patterns = BTreeMap::new();
        for (pattern, mut entry) in stored.iter().zip(described) {
            for point in &pattern.points {
                let name = (entry.name, point.id.as_str());
                entry.points.push(listed(name, Some(point), rows.remove(&name)));
            }
            patterns.insert(entry.name, entry);
        }
        let unplaced = rows.len();
        for (name @ (dir, _), row) in rows {
            let entry =
                patterns.entry(dir).or_insert_with(|| ListedPattern { name: dir, ..Default::default() });
            entry.points.push(listed(name, None, Some(row)));
        }
        let steps = models.iter().map(|model| steps.remove(model)).collect();
        Ok(Listing { patterns: patterns.into_values().collect(), models, steps, unplaced })
    }
}

fn describe<'a>(
    pattern: &'a Pattern,
    tagger: &Tagger,
    scrubber: &Scrubber,
) -> serde_json::Result<ListedPattern<'a>> {
    Ok(ListedPattern {
        name: &pattern.name,
        nodes: Some(pattern.graph.nodes().len()),
        operators: pattern.graph.nodes().iter().map(|node| node.op.short_name()).collect(),
        tags: tagger.tags(pattern),
        graph: Some(packed::pack(&graph::of(pattern), scrubber)?),
        points: Vec::new(),
    })
}

fn largest_input(point: &Point) -> Option<String> {
    let (_, tensor) = point.inputs.tensors().min_by_key(|(_, it)| std::cmp::Reverse(it.element_count()))?;
    let guesses = point.inputs.guesses_text().map(|guesses| format!(" (guessed: {guesses})"));
    Some(graph::tensor_label(tensor) + &guesses.unwrap_or_default())
}

struct Tagger(Vec<(&'static str, Matcher)>);

impl Tagger {
    fn new() -> Tagger {
        let library = Library::builtin();
        let compiled =
            |name| Some((name, Matcher::new([library.parse(name).ok()?], Operands::ThroughViews).ok()?));
        Tagger(library.queries().into_iter().filter_map(|(name, _)| compiled(name)).collect())
    }

    /// As at the first point.
    fn tags(&self, pattern: &Pattern) -> BTreeSet<&'static str> {
        let mut subject = Subject::new(&pattern.graph);
        pattern.points.iter().take(1).for_each(|point| subject.set_inputs(&point.inputs));
        self.0
            .iter()
            .filter(|(_, matcher)| !matcher.find(&subject).is_empty())
            .map(|(name, _)| *name)
            .collect()
    }
}
