//! The verdict on one point.

use recanon_corpus::Point;
use serde::Serialize;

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
    #[serde(skip)]
    pub(super) stored: Option<&'a Point>,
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

    pub(super) fn of(((dir, point), row): (Name<'a>, Row<'a>)) -> PointChange<'a> {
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

pub(super) fn ratio_of(base_us: f64, head_us: f64) -> Option<f64> {
    Some(head_us / base_us).filter(|ratio| ratio.is_normal())
}

/// How far a ratio is from 1, with halving as far as doubling. No ratio is nearer than any.
pub(super) fn distance(ratio: Option<f64>) -> f64 {
    ratio.map_or(-1.0, |ratio| ratio.ln().abs())
}
