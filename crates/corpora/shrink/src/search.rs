//! The order of the tries. Each costs seconds, so every step bisects.

use std::collections::HashSet;

use recanon_analysis::shape_family;
use recanon_ir::{Graph, Inputs};

use crate::case::Case;
use crate::edits::{self, Edit};
use crate::positions::POSITIONS;
use crate::sizes;

type Test<'a, E> = &'a mut dyn FnMut(&Graph, &Inputs) -> Result<bool, E>;

struct Search<'a, E> {
    best: Case,
    fails: Test<'a, E>,
    tried: HashSet<u64>,
    gains: usize,
}

pub(crate) fn run<E>(start: Case, fails: Test<E>) -> Result<Case, E> {
    let mut search = Search { tried: HashSet::from([start.fingerprint()]), best: start, fails, gains: 0 };
    // Most failures do not depend on sizes, and small tensors make every later try quick.
    search.attempt((sizes::SYMBOLS.without)(&search.best, &(sizes::SYMBOLS.parts)(&search.best)))?;
    loop {
        let gains = search.gains;
        let links = [edits::links::<0>(), edits::links::<1>(), edits::links::<2>()];
        for edit in [edits::NODES, edits::OUTPUTS].into_iter().chain(links).chain([
            edits::LAYOUTS,
            POSITIONS,
            sizes::SYMBOLS,
        ]) {
            search.remove_parts(&edit)?;
        }
        search.lower_sizes()?;
        if search.gains == gains {
            return Ok(search.best);
        }
    }
}

impl<E> Search<'_, E> {
    fn is_sound(&self, candidate: &Case) -> bool {
        candidate.misfits().is_subset(&self.best.misfits())
    }

    /// Whether `candidate` is the new best.
    fn attempt(&mut self, candidate: Option<Case>) -> Result<bool, E> {
        let Some(candidate) = candidate.filter(|candidate| self.is_sound(candidate)) else {
            return Ok(false);
        };
        let fails =
            self.tried.insert(candidate.fingerprint()) && (self.fails)(&candidate.graph, &candidate.inputs)?;
        if fails {
            self.best = candidate;
            self.gains += 1;
        }
        Ok(fails)
    }

    /// Tries to do without all the parts, then each half, and so on down to each one.
    fn remove_parts(&mut self, edit: &Edit) -> Result<(), E> {
        let mut parts = (edit.parts)(&self.best);
        let mut length = parts.len();
        while length > 0 {
            // From the back, so that the parts still to be tried keep their places.
            let mut end = parts.len();
            while end > 0 {
                let start = (end - 1) / length * length;
                if self.attempt((edit.without)(&self.best, &parts[start..end]))? {
                    parts = (edit.parts)(&self.best);
                }
                end = start.min(parts.len());
            }
            length = if length == 1 { 0 } else { length.min(parts.len()).div_ceil(2) };
        }
        Ok(())
    }

    /// For the sizes that cannot go all the way down, finds the least power of two that still fails.
    fn lower_sizes(&mut self) -> Result<(), E> {
        for symbol in (sizes::SYMBOLS.parts)(&self.best) {
            let family = shape_family(&self.best.graph, &self.best.inputs);
            let Some(&size) = family.sizes().get(symbol) else { continue };
            let candidates = sizes::steps_below(size).into_iter().filter_map(|step| {
                let mut sizes = family.sizes().to_vec();
                sizes[symbol] = step;
                sizes::resized(&self.best, &family, &sizes)
            });
            self.bisect(candidates.collect())?;
        }
        for size in sizes::fixed_sizes(&self.best) {
            let steps = sizes::steps_below(size).into_iter();
            self.bisect(
                steps.filter_map(|step| sizes::with_size_replaced(&self.best, size, step)).collect(),
            )?;
        }
        Ok(())
    }

    /// Finds the first of `candidates` that fails. The ends come first: usually all of them fail, or none.
    fn bisect(&mut self, mut candidates: Vec<Case>) -> Result<(), E> {
        let mut round = 0;
        while !candidates.is_empty() {
            let place = [0, candidates.len() - 1].get(round).copied().unwrap_or(candidates.len() / 2);
            let larger = candidates.split_off(place + 1);
            let candidate = candidates.pop();
            if !self.attempt(candidate)? {
                candidates = larger;
            }
            round += 1;
        }
        Ok(())
    }
}
