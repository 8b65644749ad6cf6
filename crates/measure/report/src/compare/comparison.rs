//! What changed from one sweep to another, in all.

use std::collections::BTreeMap;

use recanon_corpus::Corpus;
use recanon_sweep::{Setup, Sweep};
use serde::Serialize;

use super::drift::Drift;
use super::points::distance;
use super::{Change, CodeChange, ModelChange, PointChange, graphs, judge, models, warnings};
use crate::outcomes;

/// What changed from one sweep to another.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison<'a> {
    /// How the base ran.
    pub base: &'a Setup,
    /// How the head ran.
    pub head: &'a Setup,
    /// Reasons to doubt the comparison, a sentence each.
    pub warnings: Vec<String>,
    /// The number of points with each verdict that occurs.
    pub counts: BTreeMap<Change, usize>,
    /// The geometric mean of the points' ratios.
    pub geomean_ratio: Option<f64>,
    /// If the sweeps are the two sides of `ab`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<CodeChange<'a>>,
    /// Those with a point that moved first, then the largest change first. None without a corpus or graphs.
    pub models: Option<Vec<ModelChange<'a>>>,
    /// By verdict, then the largest change first.
    pub points: Vec<PointChange<'a>>,
    /// The same for whole graphs, each with its model's file as `dir` and its sizes as `point`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub graphs: Vec<PointChange<'a>>,
    /// A sentence for each graph on which a change fires otherwise than on its regions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disagreements: Vec<String>,
    #[serde(skip)]
    is_head_unfinished: bool,
}

impl<'a> Comparison<'a> {
    /// Compares every point that either sweep names. `corpus` says which models run them.
    pub fn of(base: &'a Sweep, head: &'a Sweep, corpus: Option<&'a Corpus>) -> Comparison<'a> {
        let mut points: Vec<_> =
            outcomes::line_up(&[base, head], corpus).into_iter().map(PointChange::of).collect();
        let drift = Drift::of(points.iter().filter(|it| it.pair.is_none()).filter_map(PointChange::times));
        points.iter_mut().for_each(|point| point.allow_for(drift));
        points.sort_by(|a, b| a.change.cmp(&b.change).then(distance(b.ratio).total_cmp(&distance(a.ratio))));
        let warnings = warnings::of(base, head, &points, corpus.is_some());
        let (mut graphs, points): (Vec<_>, Vec<_>) = points.into_iter().partition(|it| it.share.is_some());
        // A side without any is weighed by the other's, and lacks nothing.
        if [base, head].iter().any(|it| it.entries().iter().all(|entry| entry.share.is_none()))
            && !points.is_empty()
        {
            graphs.clear();
        }
        let logarithms: Vec<_> = points.iter().filter_map(|point| Some(point.ratio?.ln())).collect();
        Comparison {
            base: &base.setup,
            head: &head.setup,
            warnings,
            counts: points.chunk_by(|a, b| a.change == b.change).map(|it| (it[0].change, it.len())).collect(),
            geomean_ratio: (!logarithms.is_empty())
                .then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()),
            code: CodeChange::of(&points),
            models: (corpus.is_some() || !graphs.is_empty())
                .then(|| models::roll_up(corpus, &points, &graphs, [base, head])),
            disagreements: graphs::disagreements(&graphs, &points),
            points,
            graphs,
            is_head_unfinished: head.setup.complete == Some(false) || head.is_outdated,
        }
    }

    /// The points, and then the whole graphs.
    pub fn all(&self) -> impl Iterator<Item = &PointChange<'a>> {
        self.points.iter().chain(&self.graphs)
    }

    /// The number of points and graphs that both sweeps measured, or whose code `ab` has compared.
    pub fn compared(&self) -> usize {
        self.all().filter(|it| it.is_compared()).count()
    }

    /// What keeps the head from passing as no more than `share` slower: that it is unfinished; the points that it
    /// broke or lacks; and the points and models that are slower, or far slower but too noisy to tell.
    pub fn regressions(&self, share: f64) -> Vec<String> {
        let is_regression = |change, base_us: f64, head_us: f64| {
            let is_suspect = change == Change::Inconclusive && judge::is_far_above(head_us, base_us);
            (change == Change::Slower || is_suspect) && head_us - base_us > share * base_us
        };
        let points = self.all().filter(|point| match point.times() {
            Some(_) if point.mismatch().is_some() => true,
            Some((base, head)) => is_regression(point.change, base.time_us, head.time_us),
            None => matches!(point.change, Change::Broken | Change::OnlyBase),
        });
        let models =
            self.models.iter().flatten().filter(|it| is_regression(it.change, it.base_us, it.head_us));
        let unfinished = self.is_head_unfinished.then(|| "the head is unfinished".into());
        unfinished
            .into_iter()
            .chain(points.map(PointChange::name))
            .chain(models.map(|it| it.model.into()))
            .collect()
    }
}
