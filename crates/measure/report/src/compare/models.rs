//! The points' changes, weighted by how often each model runs them.

use std::collections::BTreeMap;

use recanon_corpus::{Corpus, Point, Usage};
use serde::Serialize;

use super::judge::{self, Sums};
use super::points::{distance, ratio_of};
use super::{Change, PointChange};
use crate::Outcome;

/// One model in both sweeps. Its times cover only the points that both measured.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ModelChange<'a> {
    /// Its name.
    pub model: &'a str,
    /// `Broken`, `Slower`, `Faster`, `Inconclusive`, `Same` or `Unmeasured`.
    pub change: Change,
    /// `head_us` over `base_us`, if both are above 0.
    pub ratio: Option<f64>,
    /// The sum of each point's time in the base, times its occurrences.
    pub base_us: f64,
    /// The same in the head.
    pub head_us: f64,
    /// The part of the difference that comes from the points that moved.
    pub moved_us: f64,
    /// The number of its points that are slower.
    pub slower: usize,
    /// The number that are faster.
    pub faster: usize,
    /// The number that broke.
    pub broken: usize,
    /// The number that cannot be judged.
    pub inconclusive: usize,
    /// The share of its runs of any point that the times cover, from 0 to 1.
    pub measured_runs: f64,
    /// The same by bytes moved, among the points whose bytes are known.
    pub measured_bytes: Option<f64>,
}

#[derive(Default)]
struct Work {
    runs: f64,
    bytes: f64,
}

impl Work {
    fn add(&mut self, point: &Point, usage: &Usage) {
        self.runs += usage.weight as f64;
        self.bytes += usage.weight as f64 * point.bytes.unwrap_or(0) as f64;
    }
}

pub(super) fn roll_up<'a>(corpus: &'a Corpus, changes: &[PointChange<'a>]) -> Vec<ModelChange<'a>> {
    let mut models = BTreeMap::<&str, (Work, Vec<_>)>::new();
    for point in corpus.patterns.iter().flat_map(|pattern| &pattern.points) {
        point.usages.iter().for_each(|usage| models.entry(&usage.model).or_default().0.add(point, usage));
    }
    for (change, point) in changes.iter().filter_map(|change| Some((change, change.stored?))) {
        for usage in &point.usages {
            models.entry(&usage.model).or_default().1.push((change, point, usage));
        }
    }
    let mut models: Vec<_> = models.iter().map(|(model, (all, uses))| of_model(model, all, uses)).collect();
    let is_still = |model: &ModelChange| model.slower + model.faster + model.broken == 0;
    models
        .sort_by(|a, b| is_still(a).cmp(&is_still(b)).then(distance(b.ratio).total_cmp(&distance(a.ratio))));
    models
}

fn of_model<'a>(model: &'a str, all: &Work, uses: &[(&PointChange, &Point, &Usage)]) -> ModelChange<'a> {
    let (mut measured, mut sums) = (Work::default(), Sums::default());
    for (change, point, usage) in uses {
        let Some((base, head)) = change.times().filter(|_| change.mismatch().is_none()) else { continue };
        let runs = usage.weight as f64;
        measured.add(point, usage);
        sums.base_us += runs * base.time_us;
        sums.head_us += runs * head.time_us;
        if matches!(change.change, Change::Slower | Change::Faster) {
            sums.moved_us += runs * (head.time_us - base.time_us);
        } else {
            sums.error_us = sums.error_us.hypot(runs * judge::error_us(&base, &head));
        }
    }
    let count = |verdict| uses.iter().filter(|(change, ..)| change.change == verdict).count();
    let measured_runs = measured.runs / all.runs.max(1.0);
    let measured_bytes = (all.bytes > 0.0).then(|| measured.bytes / all.bytes);
    // However small a point is that the head fails or has lost, the rest does not stand for the model then.
    let has_mismatch = uses.iter().any(|(it, ..)| it.mismatch().is_some());
    let has_gap = has_mismatch
        || count(Change::OnlyBase) > 0
        || uses.iter().any(|(it, ..)| matches!(it.head, Outcome::Failed { .. }));
    let coverage = if has_gap { 0.0 } else { measured_runs.min(measured_bytes.unwrap_or(1.0)) };
    let change = if count(Change::Broken) > 0 {
        Change::Broken
    } else if measured.runs > 0.0 || has_mismatch {
        judge::model(&sums, coverage)
    } else {
        Change::Unmeasured
    };
    let Sums { base_us, head_us, moved_us, .. } = sums;
    ModelChange {
        model,
        change,
        ratio: ratio_of(base_us, head_us),
        base_us,
        head_us,
        moved_us,
        slower: count(Change::Slower),
        faster: count(Change::Faster),
        broken: count(Change::Broken),
        inconclusive: count(Change::Inconclusive),
        measured_runs,
        measured_bytes,
    }
}
