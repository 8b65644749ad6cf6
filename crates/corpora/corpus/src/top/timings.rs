//! The times that a ranking goes by.

use std::collections::BTreeMap;

use recanon_scan::Timing;

use crate::pattern::DEFAULT_LABEL;
use crate::{Corpus, Pattern, Places, Point};

/// The results of a sweep, by point.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    /// By folder, then by id.
    placed: BTreeMap<String, BTreeMap<String, Timing>>,
    unplaced: usize,
}

impl Timings {
    /// Finds the point of each of `results`, as [`Places::find`] does. Of several for one point, one that names it
    /// counts first, then the fastest.
    pub fn place(corpus: &Corpus, results: Vec<Timing>) -> Timings {
        let places = Places::of(corpus);
        let mut timings = Timings::default();
        for result in results {
            let Some((pattern, point)) = places.find(&result.folder, &result.label, result.point.as_deref())
            else {
                timings.unplaced += 1;
                continue;
            };
            let of_folder = timings.placed.entry(pattern.name.clone()).or_default();
            let order = |timing: &Timing| (timing.label == DEFAULT_LABEL, timing.compiled_us);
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
        self.placed.get(&pattern.name)?.get(&point.id)
    }
}
