//! Which point each result of a sweep belongs to. The sweep may have run on another machine, or on another copy
//! of the corpus with other model names.

use std::collections::BTreeMap;

use recanon_ir::folder;
use recanon_scan::Timing;
use rustc_hash::FxHashMap;

use crate::pattern::DEFAULT_LABEL;
use crate::{Corpus, Pattern, Point};

/// The results of a sweep, by point.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    /// By folder, then by id.
    placed: BTreeMap<String, BTreeMap<String, Timing>>,
    unplaced: usize,
}

impl Timings {
    /// Finds the point of each of `results`: in the folder of the same name or else of the same hash, by its label
    /// or else by the id that ends it. Of several for one point, one that names it counts first, then the fastest.
    pub fn place(corpus: &Corpus, results: Vec<Timing>) -> Timings {
        let mut by_hash = FxHashMap::<&str, Vec<&Pattern>>::default();
        for pattern in &corpus.patterns {
            let id = folder::id(&pattern.name);
            let recorded = pattern.pattern_hash.as_deref().filter(|hash| *hash != id);
            recorded.into_iter().chain([id]).for_each(|hash| by_hash.entry(hash).or_default().push(pattern));
        }
        let mut timings = Timings::default();
        for result in results {
            let patterns = match corpus.patterns.binary_search_by(|pattern| pattern.name.cmp(&result.folder))
            {
                Ok(at) => &[&corpus.patterns[at]][..],
                Err(_) => by_hash.get(folder::id(&result.folder)).map_or(&[][..], Vec::as_slice),
            };
            let Some((pattern, point)) = only_point(patterns, &result.label) else {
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

fn only_point<'a>(patterns: &[&'a Pattern], label: &str) -> Option<(&'a Pattern, &'a Point)> {
    let tests: [&dyn Fn(&Point) -> bool; 3] = [
        &|point| point.listing.has_label && point.label == label,
        &|point| {
            point.listing.has_id && (point.label == label || label.rsplit('_').next() == Some(&point.id))
        },
        &|point| point.listing.is_first && label == DEFAULT_LABEL,
    ];
    let points =
        patterns.iter().flat_map(|&pattern| pattern.points.iter().map(move |point| (pattern, point)));
    let test = tests.into_iter().find(|test| points.clone().any(|(_, point)| test(point)))?;
    let mut fitting = points.filter(|(_, point)| test(point));
    fitting.next().filter(|_| fitting.next().is_none())
}
