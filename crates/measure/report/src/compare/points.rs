//! The verdict on one point.

use recanon_corpus::Point;
use recanon_sweep::{Code, Pair, Share, Shift, Split};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::drift::Drift;
use super::{Change, judge};
use crate::outcomes::{Name, Row};
use crate::{Outcome, Time};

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
    /// What `ab` has found, if the two results are its pair.
    #[serde(flatten, serialize_with = "of_pair")]
    pub pair: Option<&'a Pair>,
    /// Whether drift has cost it its verdict.
    #[serde(skip)]
    pub(super) has_drifted: bool,
    #[serde(skip)]
    pub(super) stored: Option<&'a Point>,
    #[serde(skip)]
    pub(super) share: Option<&'a Share>,
    #[serde(skip)]
    pub(super) split: Option<&'a Split>,
}

fn of_pair<S: Serializer>(pair: &Option<&Pair>, serializer: S) -> Result<S::Ok, S::Error> {
    let members = pair.map(|Pair { code, numerics, fault, causes, marks, diff, kernels, difference, .. }| {
        json!({
            "code": code, "numerics": numerics, "fault": fault, "causes": causes, "marks": marks, "diff": diff,
            "kernels": kernels, "difference": difference,
        })
    });
    members.serialize(serializer)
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

    pub(super) fn mismatch(&self) -> Option<&'static str> {
        self.times().and_then(|(base, head)| judge::mismatch(&base, &head))
    }

    pub(super) fn is_compared(&self) -> bool {
        self.times().is_some() || self.pair.is_some_and(|it| it.code.is_some())
    }

    /// Whether it is shown to run the same on both sides, and so was not timed against itself.
    pub fn is_unchanged(&self) -> bool {
        self.pair.is_some_and(|it| it.code == Some(Code::Same) && it.difference.is_none())
            && self.change == Change::Same
    }

    /// The standard error of the difference of its times.
    pub(super) fn error_us(&self) -> f64 {
        match (self.pair, self.times()) {
            (Some(pair), _) => pair.difference.map_or(0.0, |it| it.error_us),
            (None, times) => times.map_or(0.0, |(base, head)| judge::error_us(&base, &head)),
        }
    }

    /// Withdraws a verdict that drift could explain.
    pub(super) fn allow_for(&mut self, drift: Drift) {
        if let Some((base, head)) = self.times().filter(|_| self.pair.is_none())
            && self.change != Change::Inconclusive
            && !drift.spares(self.change, &base, &head)
        {
            (self.change, self.has_drifted) = (Change::Inconclusive, true);
        }
    }

    pub(super) fn of(((dir, point), row): (Name<'a>, Row<'a>)) -> PointChange<'a> {
        let (base, head) = (row.outcomes[0], row.outcomes[1]);
        let pair = row.pairs[1].filter(|pair| row.pairs[0].is_some_and(|other| other.id == pair.id));
        let (mut ratio, mut threshold_us) = (None, None);
        let has_failed = |outcome| matches!(outcome, Outcome::Failed { .. });
        let change = match (base, head) {
            _ if pair.is_some() && has_failed(base) != has_failed(head) => {
                if has_failed(head) {
                    Change::Broken
                } else {
                    Change::Fixed
                }
            }
            (Outcome::Measured(base), Outcome::Measured(head))
                if let Some(difference) = pair.and_then(|it| it.difference) =>
            {
                (ratio, threshold_us) = (ratio_of(base.time_us, head.time_us), Some(difference.threshold_us));
                match difference.shift {
                    Shift::Slower => Change::Slower,
                    Shift::Faster => Change::Faster,
                    Shift::Same => Change::Same,
                    Shift::Inconclusive => Change::Inconclusive,
                }
            }
            _ if pair.is_some_and(|it| it.code == Some(Code::Same)) && !has_failed(head) => {
                ratio = Some(1.0);
                Change::Same
            }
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
        let users = row.point.iter().flat_map(|it| &it.usages).map(|usage| usage.model.as_str());
        let models = users.chain(row.share.map(|it| it.model.as_str())).collect();
        PointChange {
            dir,
            point,
            change,
            ratio,
            threshold_us,
            base,
            head,
            models,
            pair,
            has_drifted: false,
            stored: row.point,
            share: row.share,
            split: row.split,
        }
    }
}

pub(super) fn ratio_of(base_us: f64, head_us: f64) -> Option<f64> {
    Some(head_us / base_us).filter(|ratio| ratio.is_normal())
}

/// How far a ratio is from 1, with halving as far as doubling. No ratio is nearer than any.
pub(super) fn distance(ratio: Option<f64>) -> f64 {
    ratio.map_or(-1.0, |ratio| ratio.ln().abs())
}
