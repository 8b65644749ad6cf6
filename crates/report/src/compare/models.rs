//! The points' changes, weighted by how often each model runs them.

use std::collections::BTreeMap;

use recanon_corpus::{Corpus, Point, Usage};
use serde::Serialize;

use super::{Change, PointChange, distance, judge, ratio_of};

/// One model in both sweeps. Its times cover only the points that both measured.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ModelChange<'a> {
    /// Its name.
    pub model: &'a str,
    /// `Slower`, `Faster`, `Same` or `Unmeasured`.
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
    let (mut measured, mut base_us, mut head_us, mut moved_us) = (Work::default(), 0.0, 0.0, 0.0);
    for (change, point, usage) in uses {
        let Some((base, head)) = change.timings() else { continue };
        let runs = usage.weight as f64;
        measured.add(point, usage);
        base_us += runs * base.compiled_us;
        head_us += runs * head.compiled_us;
        if change.change != Change::Same {
            moved_us += runs * (head.compiled_us - base.compiled_us);
        }
    }
    let count = |verdict| uses.iter().filter(|(change, ..)| change.change == verdict).count();
    ModelChange {
        model,
        change: if measured.runs > 0.0 {
            judge::model(base_us, head_us, moved_us)
        } else {
            Change::Unmeasured
        },
        ratio: ratio_of(base_us, head_us),
        base_us,
        head_us,
        moved_us,
        slower: count(Change::Slower),
        faster: count(Change::Faster),
        broken: count(Change::Broken),
        measured_runs: measured.runs / all.runs.max(1.0),
        measured_bytes: (all.bytes > 0.0).then(|| measured.bytes / all.bytes),
    }
}
