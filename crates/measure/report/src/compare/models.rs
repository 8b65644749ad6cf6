//! The points' changes, weighted by how often each model runs them.

use std::collections::{BTreeMap, BTreeSet};

use recanon_corpus::{Corpus, Point, Usage};
use recanon_sweep::{Code, Step, Sweep};
use serde::Serialize;

use super::judge::{self, Sums};
use super::points::{distance, ratio_of};
use super::{Change, PointChange};
use crate::Outcome;

/// What a model's times are of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Basis {
    /// Its whole step, whose graphs both sweeps have timed.
    Step,
    /// The same for one sweep. For the other, each point's time in place is changed as its time alone has.
    Projected,
    /// The points that both sweeps measured, each timed alone.
    Kernels,
}

/// One model in both sweeps.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ModelChange<'a> {
    /// Its name.
    pub model: &'a str,
    /// `Broken`, `Slower`, `Faster`, `Inconclusive`, `Same` or `Unmeasured`.
    pub change: Change,
    /// `head_us` over `base_us`, if both are above 0.
    pub ratio: Option<f64>,
    /// What its times are of.
    pub basis: Basis,
    /// The calls that its step was timed without.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub open: BTreeSet<&'a str>,
    /// Its time in the base.
    pub base_us: f64,
    /// The same in the head.
    pub head_us: f64,
    /// The part of the difference that comes from the points or graphs that moved.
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

/// All that bears on one model.
#[derive(Default)]
struct Model<'a, 'c> {
    all: Work,
    uses: Vec<(&'c PointChange<'a>, &'a Point, &'a Usage)>,
    graphs: Vec<&'c PointChange<'a>>,
    /// For each side that has timed all of it.
    steps: [Option<Step<'a>>; 2],
    /// The first of those sides whose step has the corpus's points.
    weighing: Option<usize>,
}

pub(super) fn roll_up<'a>(
    corpus: Option<&'a Corpus>,
    changes: &[PointChange<'a>],
    graphs: &[PointChange<'a>],
    sweeps: [&'a Sweep; 2],
) -> Vec<ModelChange<'a>> {
    let estimate = Estimate::of(changes, sweeps[0].setup.device.as_deref());
    let mut models = BTreeMap::<&str, Model>::new();
    for point in corpus.iter().flat_map(|it| &it.patterns).flat_map(|pattern| &pattern.points) {
        point.usages.iter().for_each(|usage| models.entry(&usage.model).or_default().all.add(point, usage));
    }
    for (change, point) in changes.iter().filter_map(|change| Some((change, change.stored?))) {
        for usage in &point.usages {
            models.entry(&usage.model).or_default().uses.push((change, point, usage));
        }
    }
    for (graph, share) in graphs.iter().filter_map(|it| Some((it, it.share?))) {
        models.entry(&share.model).or_default().graphs.push(graph);
    }
    for (side, sweep) in sweeps.into_iter().enumerate() {
        for (name, step) in sweep.steps().into_iter().filter(|(_, step)| step.is_whole()) {
            let model = models.entry(name).or_default();
            model.weighing =
                model.weighing.or(corpus.is_none_or(|it| it.has_points_of(name, &step)).then_some(side));
            model.steps[side] = Some(step);
        }
    }
    let mut models: Vec<_> =
        models.iter().map(|(name, model)| on_graphs(model, on_points(name, model, &estimate))).collect();
    let is_still = |model: &ModelChange| {
        model.slower + model.faster + model.broken == 0
            && !matches!(model.change, Change::Slower | Change::Faster | Change::Broken)
    };
    models
        .sort_by(|a, b| is_still(a).cmp(&is_still(b)).then(distance(b.ratio).total_cmp(&distance(a.ratio))));
    models
}

/// Adds the times of a point or a graph that both sweeps measured, if they can be compared.
fn add(sums: &mut Sums, change: &PointChange, runs: impl FnOnce([f64; 2]) -> f64) -> Option<f64> {
    let (base, head) = change.times().filter(|_| change.mismatch().is_none())?;
    let runs = runs([base.time_us, head.time_us]);
    sums.base_us += runs * base.time_us;
    sums.head_us += runs * head.time_us;
    if matches!(change.change, Change::Slower | Change::Faster) {
        sums.moved_us += runs * (head.time_us - base.time_us);
    } else {
        sums.error_us = sums.error_us.hypot(runs * change.error_us());
    }
    Some(if change.has_drifted { runs * base.time_us } else { 0.0 })
}

fn steady_share(sums: &Sums, drifted_us: f64) -> f64 {
    1.0 - drifted_us / sums.base_us.max(f64::MIN_POSITIVE)
}

/// What the whole graphs show overrules what the points suggest, if both sweeps have timed all of them.
fn on_graphs<'a>(model: &Model<'a, '_>, by_points: ModelChange<'a>) -> ModelChange<'a> {
    if model.graphs.iter().any(|it| it.change == Change::Broken) {
        return ModelChange { change: Change::Broken, ..by_points };
    }
    let [Some(base), Some(head)] = &model.steps else { return by_points };
    if base.open != head.open {
        return by_points;
    }
    let mut sums = Sums::default();
    let drifted =
        model.graphs.iter().map(|it| add(&mut sums, it, |_| it.share.map_or(0, |it| it.runs) as f64));
    let coverage = match drifted
        .sum::<Option<f64>>()
        .filter(|_| (base.capture, base.calls) == (head.capture, head.calls))
    {
        Some(drifted_us) => steady_share(&sums, drifted_us),
        // The sides are of two captures, so only their totals can be set against each other.
        None => {
            let (base_us, head_us) = (base.time_us, head.time_us);
            let has_moved = (head_us - base_us).abs() > judge::floor_us(base_us.min(head_us));
            let copies =
                model.graphs.iter().filter_map(|it| it.times()).filter_map(|(a, b)| a.sol_us.zip(b.sol_us));
            let is_steady = copies.into_iter().all(|(a, b)| (a - b).abs() <= judge::floor_us(a.min(b)));
            let moved_us = if has_moved && is_steady { head_us - base_us } else { 0.0 };
            sums = Sums { base_us, head_us, moved_us, error_us: 0.0 };
            f64::from(is_steady)
        }
    };
    ModelChange {
        change: if by_points.broken > 0 { Change::Broken } else { judge::model(&sums, coverage) },
        basis: Basis::Step,
        open: base.open.clone(),
        ratio: ratio_of(sums.base_us, sums.head_us),
        base_us: sums.base_us,
        head_us: sums.head_us,
        moved_us: sums.moved_us,
        measured_runs: 1.0,
        measured_bytes: Some(1.0),
        ..by_points
    }
}

fn on_points<'a>(
    model: &'a str,
    Model { all, uses, steps, weighing, .. }: &Model<'a, '_>,
    estimate: &Estimate,
) -> ModelChange<'a> {
    let step = weighing.and_then(|side| Some((side, steps[side].as_ref()?)));
    let (mut measured, mut sums) = (Work::default(), Sums::default());
    let (mut estimated_us, mut drifted_us) = (0.0, 0.0);
    for (change, point, usage) in uses {
        if change.is_unchanged() && change.times().is_none() {
            measured.add(point, usage);
            estimated_us += if step.is_none() { usage.weight as f64 * estimate.time_us(point) } else { 0.0 };
        }
        let runs = |times: [f64; 2]| {
            let in_place =
                step.as_ref().and_then(|(side, it)| Some(it.region(&change.name())?.time_us / times[*side]));
            in_place.filter(|it| it.is_finite()).unwrap_or(usage.weight as f64)
        };
        if let Some(drifted) = add(&mut sums, change, runs) {
            measured.add(point, usage);
            drifted_us += drifted;
        }
    }
    let rest_us =
        step.as_ref().map_or(estimated_us, |(side, it)| it.time_us - [sums.base_us, sums.head_us][*side]);
    (sums.base_us, sums.head_us) = (sums.base_us + rest_us, sums.head_us + rest_us);
    let count = |verdict| uses.iter().filter(|(change, ..)| change.change == verdict).count();
    let measured_runs = measured.runs / all.runs.max(1.0);
    let measured_bytes = (all.bytes > 0.0).then(|| measured.bytes / all.bytes);
    // However small a point is that the head fails or has lost, the rest does not stand for the model then.
    let has_mismatch = uses.iter().any(|(it, ..)| it.mismatch().is_some());
    let has_gap = has_mismatch
        || count(Change::OnlyBase) > 0
        || uses.iter().any(|(it, ..)| matches!(it.head, Outcome::Failed { .. }));
    let steady = steady_share(&sums, drifted_us);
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
        ratio: ratio_of(base_us, head_us).filter(|_| change != Change::Unmeasured),
        basis: if step.is_some() { Basis::Projected } else { Basis::Kernels },
        open: step.as_ref().map(|(_, it)| it.open.clone()).unwrap_or_default(),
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
