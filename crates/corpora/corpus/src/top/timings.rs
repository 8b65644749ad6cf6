//! The times that a ranking goes by.

use std::collections::BTreeMap;

use recanon_sweep::{Sweep, Timing};

use crate::pattern::DEFAULT_LABEL;
use crate::{Corpus, Pattern, Places, Point};

/// The results of a sweep, by point.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    /// By folder, then by id, with whether the result has only the default label.
    placed: BTreeMap<String, BTreeMap<String, (bool, Timing)>>,
    unplaced: usize,
}

impl Timings {
    /// Finds the point of each time in `sweep`, as [`Places::find`] does. Of several for one point, one that names it
    /// counts first, then the fastest.
    pub fn place(corpus: &Corpus, sweep: &Sweep) -> Timings {
        let places = Places::of(corpus);
        let mut timings = Timings::default();
        for (entry, &timing) in sweep.timings() {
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
        self.placed.is_empty()
    }

    pub(super) fn of(&self, pattern: &Pattern, point: &Point) -> Option<&Timing> {
        self.placed.get(&pattern.name)?.get(&point.id).map(|(_, timing)| timing)
    }
}
