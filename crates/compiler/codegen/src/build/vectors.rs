//! Finds the accesses that can be one: those of neighbours, where the address is known to be aligned.

use indexmap::IndexMap;
use recanon_loops::{Id, Index, TensorId};
use recanon_tape::Size;

/// An access this few elements after another is written as a fixed distance from it.
const NEAR: i64 = 16;

/// One access to `width` elements, `distance` after `base`.
#[derive(Clone)]
pub(super) struct Vector {
    pub(super) tensor: TensorId,
    pub(super) guard: Id,
    pub(super) base: Index,
    pub(super) distance: i64,
    pub(super) width: usize,
}

/// A variable whose remainder is known.
pub(super) struct Head {
    pub(super) variable: Index,
    /// It has the same remainder.
    pub(super) congruent: Index,
    pub(super) modulus: i64,
}

impl Head {
    /// An index that is aligned wherever `address` is.
    fn in_place_of(&self, address: &Index) -> Index {
        let is_own = |atom| self.variable.terms.iter().any(|(own, _)| own == atom);
        let factor =
            address.terms.iter().find(|(atom, _)| is_own(atom)).map_or(Size::ZERO, |(_, factor)| *factor);
        address.clone().plus(&self.variable, factor * (self.modulus - 1)).plus(&self.congruent, factor)
    }
}

/// Sorts accesses, given by tensor, guard and address, into vectors of the widths that `allows`, each with its
/// members in order.
pub(super) fn joined(
    accesses: impl Iterator<Item = (TensorId, Id, Index, Id)>,
    head: Option<&Head>,
    allows: impl Fn(TensorId, i64) -> bool,
) -> Vec<(Vector, Vec<Id>)> {
    let mut groups = IndexMap::<_, Vec<(Size, Id)>>::new();
    for (tensor, guard, mut address, member) in accesses {
        let place = std::mem::take(&mut address.constant);
        groups.entry((tensor, guard, address)).or_default().push((place, member));
    }
    let mut vectors = Vec::new();
    for ((tensor, guard, start), mut members) in groups {
        members.sort_by_key(|(place, _)| *place);
        let (mut left, mut base) = (&members[..], members[0].0);
        let origin = head.map_or_else(|| start.clone(), |it| it.in_place_of(&start));
        while let [(first, _), ..] = *left {
            let fits = |&width: &i64| {
                let is_run =
                    (0..width).all(|lane| left.get(lane as usize).is_some_and(|it| it.0 == first + lane));
                origin.step() % width == 0
                    && (origin.constant + first) % width == 0
                    && is_run
                    && allows(tensor, width)
            };
            let (run, rest) = left.split_at([16, 8, 4, 2].into_iter().find(fits).unwrap_or(1) as usize);
            base = if first - base < NEAR { base } else { first };
            let (distance, width) = ((first - base).fixed(), run.len());
            let vector = Vector { tensor, guard, base: start.clone().offset(base), distance, width };
            vectors.push((vector, run.iter().map(|(_, member)| *member).collect()));
            left = rest;
        }
    }
    vectors
}
