//! What a reduction runs over: rows, which it keeps, and columns, which it folds.

use recanon_loops::{Extent, Index, Reduction};
use recanon_tape::Size;

/// Reductions with equal domains can share their loops.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Domain {
    /// The sizes in memory order, from the slowest, each with whether it is folded. Neighbours differ in that.
    runs: Vec<(Size, bool)>,
    /// How many results there are.
    pub rows: Size,
    /// How many elements make each.
    pub columns: Size,
    /// Into how many partial results each row is folded.
    pub splits: Size,
}

impl Domain {
    pub(crate) fn new(reduction: &Reduction) -> Domain {
        Domain { splits: reduction.splits, ..Domain::of(&reduction.extent) }
    }

    pub(crate) fn of(extent: &Extent) -> Domain {
        let mut runs = Vec::<(Size, bool)>::new();
        for axis in extent.layout.order() {
            let (size, is_folded) = (extent.layout.shape[axis], extent.folded[axis]);
            match runs.last_mut() {
                Some(run) if run.1 == is_folded => run.0 *= size,
                _ => runs.push((size, is_folded)),
            }
        }
        let count = |folded| runs.iter().filter(|run| run.1 == folded).map(|run| run.0).product();
        Domain { rows: count(false), columns: count(true), runs, splits: Size::ONE }
    }

    /// If it folds the slower axis of a matrix: the domain that folds the faster one.
    pub(crate) fn crossed(&self) -> Option<Domain> {
        let [(rows, true), (columns, false)] = self.runs[..] else { return None };
        Some(Domain { runs: vec![(rows, false), (columns, true)], rows, columns, splits: Size::ONE })
    }

    /// Whether neighbours in memory belong to different rows.
    pub fn is_across(&self) -> bool {
        self.runs.last().is_some_and(|run| !run.1)
    }

    pub(crate) fn fastest_size(&self) -> Size {
        self.runs.last().map_or(Size::ONE, |run| run.0)
    }

    /// An element's place in memory order.
    pub(crate) fn flat(&self, row: &Index, column: &Index) -> Index {
        let (mut flat, mut steps) = (Index::default(), [Size::ONE; 2]);
        for &(size, is_folded) in self.runs.iter().rev() {
            let (own, index) = if is_folded { (1, column) } else { (0, row) };
            flat = flat.plus(&index.divided(steps[own]).modulo(size), steps[0] * steps[1]);
            steps[own] *= size;
        }
        flat
    }
}
