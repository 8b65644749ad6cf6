//! Weighing and ordering points.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Timings;
use crate::{Corpus, Models, Pattern, Point};

/// What one run of a point costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Measure {
    /// The bytes that it moves.
    #[default]
    Bytes,
    /// Its measured time.
    Time,
    /// The time that it takes beyond a plain copy of its bytes.
    Gap,
}

/// One ranked point.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row<'a> {
    /// The pattern's folder.
    pub dir: &'a str,
    /// The point's id.
    pub point: &'a str,
    /// The chosen models that run it.
    pub models: Vec<&'a str>,
    /// How often they do, in all.
    pub occurrences: u64,
    /// What one run moves.
    pub bytes: Option<u64>,
    /// The sizes of the point that were guessed, by symbol.
    pub guessed: BTreeMap<&'a str, i64>,
    /// What one run takes.
    pub time_us: Option<f64>,
    /// What a copy of its bytes takes.
    pub sol_us: Option<f64>,
    /// Whether those are from whole graphs, for one of its models or more. They are then means over its runs.
    pub in_place: bool,
    /// The measure times the occurrences, in bytes or microseconds.
    pub weight: f64,
    /// Its part of the total weight, from 0 to 1.
    pub share: f64,
    /// That of this row and those before it.
    pub cumulative_share: f64,
    #[serde(skip)]
    pub(super) source: (&'a Pattern, &'a Point),
}

/// Points in the order of their weight. They display as a table.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Ranking<'a> {
    /// What the weights measure.
    pub by: Measure,
    /// The number of points that were ranked, before any cut.
    pub ranked: usize,
    /// Their weight.
    pub total: f64,
    /// The sum of the whole steps of the models that run them, if each of those was timed.
    pub steps_us: Option<f64>,
    /// The points of the chosen models that lack the measure.
    pub unmeasured: usize,
    /// The points that no model uses.
    pub unused: usize,
    /// The heaviest first; equal ones in the corpus's order.
    #[serde(rename = "points")]
    pub rows: Vec<Row<'a>>,
}

/// Ranks the points of the `chosen` models. In a corpus that names no model at all, each point
/// counts once.
pub fn rank<'a>(corpus: &'a Corpus, by: Measure, chosen: &Models, timings: &Timings) -> Ranking<'a> {
    let points = || corpus.patterns.iter().flat_map(|it| it.points.iter().map(move |point| (it, point)));
    let counts_once = chosen.is_all() && points().all(|(_, point)| point.usages.is_empty());
    let mut ranking = Ranking { by, ..Ranking::default() };
    for (pattern, point) in points() {
        let usages = point.usages.iter().filter(|usage| chosen.includes(&usage.model));
        let models: Vec<_> = usages.clone().map(|usage| usage.model.as_str()).collect();
        if models.is_empty() && !counts_once {
            ranking.unused += usize::from(point.usages.is_empty());
            continue;
        }
        let occurrences =
            usages.clone().map(|usage| usage.weight).fold(counts_once.into(), u64::saturating_add);
        let alone = timings.of(pattern, point).map(|it| (it.compiled_us, it.sol_us));
        let placed = |model| timings.in_place(model, pattern, point);
        let in_place = models.iter().any(|model| placed(model).is_some());
        let runs = usages.filter_map(|usage| {
            let runs = usage.weight as f64;
            let own = placed(&usage.model).map(|it| (it.time_us, it.limit_us));
            own.or(alone.map(|(time, sol)| (runs * time, sol.map(|it| runs * it))))
        });
        let sums = runs.reduce(|sum, next| (sum.0 + next.0, sum.1.zip(next.1).map(|(a, b)| a + b)));
        let each = |sum: f64| sum / occurrences.max(1) as f64;
        let (time_us, sol_us) =
            if in_place { sums.map(|(time, sol)| (each(time), sol.map(each))) } else { alone }.unzip();
        let sol_us = sol_us.flatten();
        let cost = match by {
            Measure::Bytes => point.bytes.map(|bytes| bytes as f64),
            Measure::Time => time_us,
            Measure::Gap => time_us.zip(sol_us).map(|(time, sol)| (time - sol).max(0.0)),
        };
        let Some(cost) = cost else {
            ranking.unmeasured += 1;
            continue;
        };
        ranking.rows.push(Row {
            dir: &pattern.name,
            point: &point.id,
            models,
            occurrences,
            bytes: point.bytes,
            guessed: point.inputs.guesses(),
            time_us,
            sol_us,
            in_place,
            weight: cost * occurrences as f64,
            share: 0.0,
            cumulative_share: 0.0,
            source: (pattern, point),
        });
    }
    ranking.rows.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    ranking.ranked = ranking.rows.len();
    ranking.total = ranking.rows.iter().fold(0.0, |sum, row| sum + row.weight);
    let models = BTreeSet::from_iter(ranking.rows.iter().flat_map(|row| row.models.iter().copied()));
    let steps = models.iter().map(|model| timings.step_us(model));
    ranking.steps_us = steps.sum::<Option<f64>>().filter(|&sum| sum > 0.0 && by != Measure::Bytes);
    let mut so_far = 0.0;
    for row in ranking.rows.iter_mut().filter(|_| ranking.total > 0.0) {
        so_far += row.weight;
        (row.share, row.cumulative_share) = (row.weight / ranking.total, so_far / ranking.total);
    }
    ranking
}

impl Row<'_> {
    /// The inputs of its point.
    pub fn inputs(&self) -> &recanon_ir::Inputs {
        &self.source.1.inputs
    }
}

impl Ranking<'_> {
    /// Keeps the fewest rows that make up `share` of the total.
    pub fn cover(&mut self, share: f64) {
        // A percentage that was typed can round to just above the same ratio of weights.
        let share = if share < 1.0 { share - f64::EPSILON } else { share };
        let enough = self.rows.iter().position(|row| row.cumulative_share >= share);
        self.rows.truncate(enough.map_or(0, |last| last + 1));
    }
}
