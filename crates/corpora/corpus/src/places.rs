//! Which point a result of a sweep belongs to. The sweep may have run on another machine, or on another copy
//! of the corpus with other model names.

use recanon_ir::folder;
use rustc_hash::FxHashMap;

use crate::pattern::DEFAULT_LABEL;
use crate::{Corpus, Pattern, Point};

/// The points of a corpus, by the names that sweeps give them.
#[derive(Clone, Debug)]
pub struct Places<'a> {
    patterns: &'a [Pattern],
    by_hash: FxHashMap<&'a str, Vec<&'a Pattern>>,
}

impl<'a> Places<'a> {
    /// Indexes `corpus`.
    pub fn of(corpus: &'a Corpus) -> Places<'a> {
        let mut by_hash = FxHashMap::<&str, Vec<&Pattern>>::default();
        for pattern in &corpus.patterns {
            let id = folder::id(&pattern.name);
            let recorded = pattern.pattern_hash.as_deref().filter(|hash| *hash != id);
            recorded.into_iter().chain([id]).for_each(|hash| by_hash.entry(hash).or_default().push(pattern));
        }
        Places { patterns: &corpus.patterns, by_hash }
    }

    /// The one point that fits: in the folder of that name or else of the same hash; by `id` if there is one,
    /// else by its label, else by the id that ends the label.
    pub fn find(&self, folder: &str, label: &str, id: Option<&str>) -> Option<(&'a Pattern, &'a Point)> {
        let patterns = match self.patterns.binary_search_by(|pattern| pattern.name.as_str().cmp(folder)) {
            Ok(at) => &[&self.patterns[at]][..],
            Err(_) => self.by_hash.get(folder::id(folder))?,
        };
        let tests: &[&dyn Fn(&Point) -> bool] = match id {
            Some(_) => &[&|point| Some(point.id.as_str()) == id],
            None => &[
                &|point| point.listing.has_label && point.label == label,
                &|point| {
                    point.listing.has_id
                        && (point.label == label || label.rsplit('_').next() == Some(&point.id))
                },
                &|point| point.listing.is_first && label == DEFAULT_LABEL,
            ],
        };
        let points =
            patterns.iter().flat_map(|&pattern| pattern.points.iter().map(move |point| (pattern, point)));
        let test = tests.iter().find(|test| points.clone().any(|(_, point)| test(point)))?;
        let mut fitting = points.filter(|(_, point)| test(point));
        fitting.next().filter(|_| fitting.next().is_none())
    }
}
