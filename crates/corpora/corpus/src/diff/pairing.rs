//! Which removed program became which added one.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash};

use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::Both;
use super::side::Program;

/// The part of their operators, in percent, that makes two programs nearly the same.
const ALIKE: usize = 80;

/// The part that is enough if a model gives both the same tensors.
const ALIKE_IN_PLACE: usize = 50;

/// The partners considered for each removed program, so that memory stays linear.
const CANDIDATES: usize = 64;

/// Sorted hashes, which are quick to intersect.
struct Features {
    operators: Vec<u64>,
    /// Of each model with the tensor types that it passes.
    uses: Vec<u64>,
}

fn hashes(items: impl Iterator<Item = impl Hash>) -> Vec<u64> {
    let mut hashes: Vec<_> = items.map(|item| FxBuildHasher.hash_one(item)).collect();
    hashes.sort_unstable();
    hashes
}

fn common(a: &[u64], b: &[u64]) -> usize {
    let (mut in_a, mut in_b, mut count) = (0, 0, 0);
    while let (Some(left), Some(right)) = (a.get(in_a), b.get(in_b)) {
        let order = left.cmp(right);
        in_a += usize::from(order != Ordering::Greater);
        in_b += usize::from(order != Ordering::Less);
        count += usize::from(order == Ordering::Equal);
    }
    count
}

impl Features {
    fn of(program: &Program) -> Features {
        let uses = program.calls.iter().flat_map(|call| {
            let tensors = FxBuildHasher.hash_one(call.tensor_types());
            call.models.keys().map(move |model| (model, tensors))
        });
        Features { operators: hashes(program.operators.iter()), uses: hashes(uses) }
    }

    /// More is closer; none if they are too far apart to pair.
    fn closeness(&self, other: &Features) -> Option<(bool, usize)> {
        let size = (self.operators.len() + other.operators.len()).max(1);
        let per_mille = 2000 * common(&self.operators, &other.operators) / size;
        let is_in_place = per_mille >= 10 * ALIKE_IN_PLACE && common(&self.uses, &other.uses) > 0;
        (is_in_place || per_mille >= 10 * ALIKE).then_some((is_in_place, per_mille))
    }
}

/// Every program once: with its partner if it has one. The closest pairs are made first.
pub(super) fn pair<'a>(
    removed: &[&'a Program<'a>],
    added: &[&'a Program<'a>],
) -> Vec<Both<Option<&'a Program<'a>>>> {
    let of_added: Vec<_> = added.par_iter().map(|program| Features::of(program)).collect();
    let candidates = removed.par_iter().enumerate().flat_map_iter(|(old, program)| {
        let features = Features::of(program);
        let rate = |(new, other)| Some((std::cmp::Reverse(features.closeness(other)?), old, new));
        let mut rated: Vec<_> = of_added.iter().enumerate().filter_map(rate).collect();
        rated.sort_unstable();
        rated.into_iter().take(CANDIDATES)
    });
    let mut candidates: Vec<_> = candidates.collect();
    candidates.sort_unstable();

    let mut pairs: Vec<_> = removed.iter().map(|&program| Both { old: Some(program), new: None }).collect();
    let mut free: Vec<_> = added.iter().copied().map(Some).collect();
    for (_, old, new) in candidates {
        pairs[old].new = pairs[old].new.or_else(|| free[new].take());
    }
    pairs.extend(free.into_iter().flatten().map(|program| Both { old: None, new: Some(program) }));
    pairs
}
