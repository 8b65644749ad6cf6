//! Folds the values that a thread has at one time.

use recanon_loops::{Combiner, Id, Ty};
use recanon_schedule::Fuser;

/// Runs of neighbouring tuples, each with whether it counts. The first run always counts in a loop.
pub(super) struct Batch(pub(super) Vec<(Vec<Vec<Id>>, Id)>);

impl Batch {
    /// The first member of its first tuple.
    pub(super) fn sample(&self) -> Id {
        self.0[0].0[0][0]
    }

    /// Folds what `term` makes of each tuple that counts, pairwise.
    fn folded_terms(
        &self,
        b: &mut Fuser,
        combiner: Combiner,
        tys: &[Ty],
        term: impl Fn(&mut Fuser, Id) -> Id,
    ) -> Vec<Id> {
        let identity = combiner.identity(b, tys);
        let pairwise = |b: &mut Fuser, mut tuples: Vec<Vec<Id>>| {
            while tuples.len() > 1 {
                let joined = |pair: &[Vec<Id>]| {
                    pair.get(1).map_or_else(|| pair[0].clone(), |it| combiner.combine(b, &pair[0], it))
                };
                tuples = tuples.chunks(2).map(joined).collect();
            }
            tuples.pop().unwrap_or_else(|| identity.clone())
        };
        let of_run = |(tuples, counts): &(Vec<Vec<Id>>, Id)| {
            let cast =
                |tuple: &Vec<Id>| Vec::from_iter(tuple.iter().zip(tys).map(|(&it, &ty)| b.cast(it, ty)));
            let mut terms = Vec::from_iter(tuples.iter().map(cast));
            terms.iter_mut().flatten().for_each(|value| *value = term(b, *value));
            let total = pairwise(b, terms);
            total.into_iter().zip(&identity).map(|(total, &none)| b.select(*counts, total, none)).collect()
        };
        let runs = self.0.iter().map(of_run).collect();
        pairwise(b, runs)
    }

    /// All the tuples that count, joined in these types.
    pub(super) fn folded(&self, b: &mut Fuser, combiner: Combiner, tys: &[Ty]) -> Vec<Id> {
        self.folded_terms(b, combiner, tys, |_, value| value)
    }

    /// The sum of `term` of each value that counts.
    pub(super) fn sum(&self, b: &mut Fuser, ty: Ty, term: impl Fn(&mut Fuser, Id) -> Id) -> Id {
        self.folded_terms(b, Combiner::Sum, &[ty], term)[0]
    }

    /// The same, times `weight`.
    pub(super) fn weighted(&self, b: &mut Fuser, weight: Id, term: impl Fn(&mut Fuser, Id) -> Id) -> Id {
        let of_run = |(tuples, counts): &(Vec<Vec<Id>>, Id)| {
            let terms: Vec<Id> = tuples.iter().map(|tuple| term(b, tuple[0])).collect();
            (vec![vec![b.weighted_sum(&terms, weight)]], *counts)
        };
        let (runs, ty) = (Batch(self.0.iter().map(of_run).collect()), b.ty(weight));
        runs.sum(b, ty, |_, total| total)
    }
}
