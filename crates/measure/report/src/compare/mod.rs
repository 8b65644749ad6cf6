//! Two sweeps, point by point.

mod judge;
mod models;
mod warnings;

use std::collections::BTreeMap;

use recanon_corpus::{Corpus, Point};
use recanon_sweep::{Setup, Sweep};
use serde::Serialize;

use crate::outcomes::{self, Name, Row};
use crate::{Outcome, Time};
pub use models::ModelChange;
pub(crate) use warnings::shortfall;

/// What became of a point or a model. The worst news sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// Measured in the base, and failed in the head.
    Broken,
    /// Slower, by more than noise.
    Slower,
    /// Faster, by more than noise.
    Faster,
    /// Neither, as far as the measurements tell, but they do not show it to be the same.
    Inconclusive,
    /// Shown to differ by little or nothing.
    Same,
    /// Failed in the base, and measured in the head.
    Fixed,
    /// Measured in neither.
    Unmeasured,
    /// Measured in the base; the head skipped it or lacks it.
    OnlyBase,
    /// The reverse.
    OnlyHead,
}

/// One point in both sweeps.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PointChange<'a> {
    /// The pattern's folder.
    pub dir: &'a str,
    /// The point's id, or its label if that is all that is known.
    pub point: &'a str,
    /// The verdict.
    pub change: Change,
    /// The head's time over the base's, if both are above 0.
    pub ratio: Option<f64>,
    /// The largest difference that noise can explain.
    pub threshold_us: Option<f64>,
    /// What the base says.
    pub base: Outcome<'a>,
    /// What the head says.
    pub head: Outcome<'a>,
    /// The models that run it.
    pub models: Vec<&'a str>,
    #[serde(skip)]
    stored: Option<&'a Point>,
}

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
    /// Those with a point that moved first, then the largest change first. None without a corpus.
    pub models: Option<Vec<ModelChange<'a>>>,
    /// By verdict, then the largest change first.
    pub points: Vec<PointChange<'a>>,
    #[serde(skip)]
    is_head_unfinished: bool,
}

impl<'a> Comparison<'a> {
    /// Compares every point that either sweep names. `corpus` says which models run them.
    pub fn of(base: &'a Sweep, head: &'a Sweep, corpus: Option<&'a Corpus>) -> Comparison<'a> {
        let mut points: Vec<_> =
            outcomes::line_up(&[base, head], corpus).into_iter().map(PointChange::of).collect();
        points.sort_by(|a, b| a.change.cmp(&b.change).then(distance(b.ratio).total_cmp(&distance(a.ratio))));
        let logarithms: Vec<_> = points.iter().filter_map(|point| Some(point.ratio?.ln())).collect();
        Comparison {
            base: &base.setup,
            head: &head.setup,
            warnings: warnings::of(base, head, &points, corpus.is_some()),
            counts: points.chunk_by(|a, b| a.change == b.change).map(|it| (it[0].change, it.len())).collect(),
            geomean_ratio: (!logarithms.is_empty())
                .then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()),
            models: corpus.map(|corpus| models::roll_up(corpus, &points)),
            points,
            is_head_unfinished: head.setup.complete == Some(false) || head.is_outdated,
        }
    }

    /// The number of points that both sweeps measured.
    pub fn compared(&self) -> usize {
        self.points.iter().filter_map(PointChange::times).count()
    }

    /// What keeps the head from passing as no more than `share` slower: that it is unfinished; the points that it
    /// broke or lacks; and the points and models that are slower, or far slower but too noisy to tell.
    pub fn regressions(&self, share: f64) -> Vec<String> {
        let is_regression = |change, base_us: f64, head_us: f64| {
            let is_suspect = change == Change::Inconclusive && judge::is_far_above(head_us, base_us);
            (change == Change::Slower || is_suspect) && head_us - base_us > share * base_us
        };
        let points = self.points.iter().filter(|point| match point.times() {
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

impl<'a> PointChange<'a> {
    /// `PATTERN@POINT`, as other commands take it.
    pub fn name(&self) -> String {
        format!("{}@{}", self.dir, self.point)
    }

    /// The base's and the head's, if both measured it.
    pub fn times(&self) -> Option<(Time, Time)> {
        self.base.time().zip(self.head.time())
    }

    fn mismatch(&self) -> Option<&'static str> {
        self.times().and_then(|(base, head)| judge::mismatch(&base, &head))
    }

    fn of(((dir, point), row): (Name<'a>, Row<'a>)) -> PointChange<'a> {
        let (base, head) = (row.outcomes[0], row.outcomes[1]);
        let (mut ratio, mut threshold_us) = (None, None);
        let change = match (base, head) {
            (Outcome::Measured(base), Outcome::Measured(head)) if judge::mismatch(&base, &head).is_some() => {
                Change::Inconclusive
            }
            (Outcome::Measured(base), Outcome::Measured(head)) => {
                ratio = ratio_of(base.time_us, head.time_us);
                threshold_us = Some(judge::threshold_us(&base, &head));
                judge::point(&base, &head)
            }
            (Outcome::Measured(_), Outcome::Failed { .. }) => Change::Broken,
            (Outcome::Failed { .. }, Outcome::Measured(_)) => Change::Fixed,
            (Outcome::Measured(_), _) => Change::OnlyBase,
            (_, Outcome::Measured(_)) => Change::OnlyHead,
            _ => Change::Unmeasured,
        };
        let models = row.point.iter().flat_map(|it| &it.usages).map(|usage| usage.model.as_str()).collect();
        PointChange { dir, point, change, ratio, threshold_us, base, head, models, stored: row.point }
    }
}

fn ratio_of(base_us: f64, head_us: f64) -> Option<f64> {
    Some(head_us / base_us).filter(|ratio| ratio.is_normal())
}

/// How far a ratio is from 1, with halving as far as doubling. No ratio is nearer than any.
fn distance(ratio: Option<f64>) -> f64 {
    ratio.map_or(-1.0, |ratio| ratio.ln().abs())
}
