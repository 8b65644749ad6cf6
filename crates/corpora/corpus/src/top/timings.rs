//! The times that a ranking goes by.

use std::collections::BTreeMap;

use recanon_sweep::{Part, PartKind, Sweep, Timing};

use crate::pattern::DEFAULT_LABEL;
use crate::{Corpus, Pattern, Places, Point};

/// The results of a sweep, by point.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    /// By folder, then by id, with whether the result has only the default label.
    placed: BTreeMap<String, BTreeMap<String, (bool, Timing)>>,
    unplaced: usize,
    /// For each model whose whole step was timed: that time, and its regions by name.
    steps: BTreeMap<String, (f64, BTreeMap<String, Part>)>,
}

impl Timings {
    /// Finds the point of each time in `sweep`, as [`Places::find`] does. Of several for one point, one that names it
    /// counts first, then the fastest.
    pub fn place(corpus: &Corpus, sweep: &Sweep) -> Timings {
        let places = Places::of(corpus);
        let mut timings = Timings::default();
        for (model, step) in corpus.steps_in(sweep).0 {
            let regions = step.parts.into_iter().filter(|part| part.kind == PartKind::Region);
            timings
                .steps
                .insert(model.into(), (step.time_us, regions.map(|it| (it.name.clone(), it)).collect()));
        }
        for (entry, &timing) in sweep.timings().filter(|(entry, _)| entry.share.is_none()) {
            let label = entry.label.as_deref().unwrap_or(DEFAULT_LABEL);
            let Some((pattern, point)) = places.find(&entry.folder, label, entry.point.as_deref()) else {
                timings.unplaced += 1;
                continue;
            };
            let of_folder = timings.placed.entry(pattern.name.clone()).or_default();
            let result = (label == DEFAULT_LABEL, timing);
            let order = |(is_default, timing): &(bool, Timing)| (*is_default, timing.compiled_us);
            if of_folder.get(&point.id).is_none_or(|earlier| order(&result) < order(earlier)) {
                of_folder.insert(point.id.clone(), result);
            }
        }
        timings
    }

    /// The number of results that fit no point, or several.
    pub fn unplaced(&self) -> usize {
        self.unplaced
    }

    /// Whether no point has a result.
    pub fn is_empty(&self) -> bool {
        self.placed.is_empty() && self.steps.is_empty()
    }

    pub(super) fn step_us(&self, model: &str) -> Option<f64> {
        self.steps.get(model).map(|(time_us, _)| *time_us)
    }

    /// All the runs of a point in the step of `model`.
    pub(super) fn in_place(&self, model: &str, pattern: &Pattern, point: &Point) -> Option<&Part> {
        self.steps.get(model)?.1.get(&format!("{}@{}", pattern.name, point.id))
    }

    pub(super) fn of(&self, pattern: &Pattern, point: &Point) -> Option<&Timing> {
        self.placed.get(&pattern.name)?.get(&point.id).map(|(_, timing)| timing)
    }
}
