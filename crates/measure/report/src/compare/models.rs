//! The points' changes, weighted by how often each model runs them.

use std::collections::BTreeMap;

use recanon_corpus::{Corpus, Point, Usage};
use recanon_sweep::Code;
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
    /// The part of both times that is estimated from the bytes of unchanged points, which `ab` did not time.
    pub estimated_us: f64,
    /// The number of its points whose code has changed, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<usize>,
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

/// A time as a launch and then bytes, at the pace of the base's median point.
struct Estimate {
    launch_bytes: f64,
    us_per_byte: f64,
}

impl Estimate {
    fn of(changes: &[PointChange], device: Option<&str>) -> Estimate {
        let launch_bytes = f64::from(if device == Some("cpu") { 256 << 10 } else { 16 << 20 });
        let times = changes.iter().filter_map(|it| it.base.time());
        let mut paces =
            Vec::from_iter(times.filter_map(|it| Some(it.time_us / (it.bytes? as f64 + launch_bytes))));
        paces.sort_by(f64::total_cmp);
        Estimate { launch_bytes, us_per_byte: paces.get(paces.len() / 2).copied().unwrap_or(0.0) }
    }

    fn time_us(&self, point: &Point) -> f64 {
        self.us_per_byte * (point.bytes.unwrap_or(0) as f64 + self.launch_bytes)
    }
}

pub(super) fn roll_up<'a>(
    corpus: &'a Corpus,
    changes: &[PointChange<'a>],
    device: Option<&str>,
) -> Vec<ModelChange<'a>> {
    let estimate = Estimate::of(changes, device);
    let mut models = BTreeMap::<&str, (Work, Vec<_>)>::new();
    for point in corpus.patterns.iter().flat_map(|pattern| &pattern.points) {
        point.usages.iter().for_each(|usage| models.entry(&usage.model).or_default().0.add(point, usage));
    }
    for (change, point) in changes.iter().filter_map(|change| Some((change, change.stored?))) {
        for usage in &point.usages {
            models.entry(&usage.model).or_default().1.push((change, point, usage));
        }
    }
    let mut models: Vec<_> =
        models.iter().map(|(model, (all, uses))| of_model(model, all, uses, &estimate)).collect();
    let is_still = |model: &ModelChange| model.slower + model.faster + model.broken == 0;
    models
        .sort_by(|a, b| is_still(a).cmp(&is_still(b)).then(distance(b.ratio).total_cmp(&distance(a.ratio))));
    models
}

fn of_model<'a>(
    model: &'a str,
    all: &Work,
    uses: &[(&PointChange, &Point, &Usage)],
    estimate: &Estimate,
) -> ModelChange<'a> {
    let (mut measured, mut sums) = (Work::default(), Sums::default());
    let (mut estimated_us, mut drifted_us) = (0.0, 0.0);
    for (change, point, usage) in uses {
        let runs = usage.weight as f64;
        if change.is_unchanged() && change.times().is_none() {
            measured.add(point, usage);
            estimated_us += runs * estimate.time_us(point);
        }
        let Some((base, head)) = change.times().filter(|_| change.mismatch().is_none()) else { continue };
        measured.add(point, usage);
        drifted_us += if change.has_drifted { runs * base.time_us } else { 0.0 };
        sums.base_us += runs * base.time_us;
        sums.head_us += runs * head.time_us;
        if matches!(change.change, Change::Slower | Change::Faster) {
            sums.moved_us += runs * (head.time_us - base.time_us);
        } else {
            sums.error_us = sums.error_us.hypot(runs * change.error_us());
        }
    }
    (sums.base_us, sums.head_us) = (sums.base_us + estimated_us, sums.head_us + estimated_us);
    let count = |verdict| uses.iter().filter(|(change, ..)| change.change == verdict).count();
    let measured_runs = measured.runs / all.runs.max(1.0);
    let measured_bytes = (all.bytes > 0.0).then(|| measured.bytes / all.bytes);
    // However small a point is that the head fails or has lost, the rest does not stand for the model then.
    let has_mismatch = uses.iter().any(|(it, ..)| it.mismatch().is_some());
    let has_gap = has_mismatch
        || count(Change::OnlyBase) > 0
        || uses.iter().any(|(it, ..)| matches!(it.head, Outcome::Failed { .. }));
    let steady = 1.0 - drifted_us / sums.base_us.max(f64::MIN_POSITIVE);
    let coverage = if has_gap { 0.0 } else { measured_runs.min(measured_bytes.unwrap_or(1.0)).min(steady) };
    let change = if count(Change::Broken) > 0 {
        Change::Broken
    } else if measured.runs > 0.0 || has_mismatch {
        judge::model(&sums, coverage)
    } else {
        Change::Unmeasured
    };
    let codes = || uses.iter().filter_map(|(it, ..)| it.pair?.code);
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
        estimated_us,
        changed: codes().next().map(|_| codes().filter(|&code| code == Code::Changed).count()),
    }
}
