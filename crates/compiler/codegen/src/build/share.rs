//! A thread's share of a nest with rows: which rows, and which of their columns.

use recanon_loops::Binary::{Less, Over, Plus};
use recanon_loops::{Id, Index};
use recanon_schedule::{Domain, FoldShape};
use recanon_tape::{Size, ceil_div};

use super::crew::Crew;
use super::vectors::Head;
use super::writer::Writer;
use crate::kernel::{Expr, Operator};

/// Neighbouring columns, and whether they are the thread's own. If not, they are still safe to read.
pub(super) type Chunk = (Vec<Index>, Id);

/// A thread's place among those of its nest.
pub(super) struct Share<'a> {
    pub(super) domain: &'a Domain,
    pub(super) shape: &'a FoldShape,
    pub(super) row_thread: Index,
    pub(super) row_block: Index,
    pub(super) split: Index,
    /// Within the crew.
    pub(super) column_thread: Index,
    /// The columns before the first whole vector.
    head: Index,
}

/// One row for each lane, and whether they are the thread's own. If not, they are still safe to read.
pub(super) struct Rows {
    pub(super) each: Vec<Index>,
    pub(super) are_own: Id,
}

/// `index` if it is below `size`, and whether it is.
fn clamped(w: &mut Writer, index: &Index, size: Size) -> (Index, Id) {
    let (is_inside, mut value) = (w.b.within(index, size), w.index(index));
    if w.b.as_truth(is_inside) != Some(true) {
        value = w.value(is_inside).select(value, Expr::word(0));
    }
    (w.variable(size, value), is_inside)
}

impl<'a> Share<'a> {
    /// For the block whose number is `block`.
    pub(super) fn new(w: &mut Writer, block: &Index, domain: &'a Domain, shape: &'a FoldShape) -> Share<'a> {
        let FoldShape { row_threads, column_threads, cluster, .. } = *shape;
        let (rank, block) = (block.modulo(cluster), block.divided(cluster));
        let row_blocks = shape.blocks(domain) / domain.splits / cluster;
        let digits = |base| {
            [Operator::Remainder, Over.into()].map(|operator| Expr::Thread.with(operator, Expr::word(base)))
        };
        // Neighbours in memory go to neighbouring threads and blocks.
        let ([row_thread, column_thread], row_block, split) = if domain.is_across() {
            (digits(row_threads), block.modulo(row_blocks), block.divided(row_blocks))
        } else {
            let [fast, slow] = digits(column_threads);
            ([slow, fast], block.divided(domain.splits), block.modulo(domain.splits))
        };
        let row_thread = w.variable(row_threads, row_thread);
        let column_thread = w.variable(column_threads, column_thread).plus(&rank, column_threads);
        Share { domain, shape, row_thread, row_block, split, column_thread, head: 0.into() }
    }

    pub(super) fn crew(&self) -> Crew {
        let stride = if self.domain.is_across() { self.shape.row_threads } else { 1 };
        Crew { size: self.shape.column_threads, stride, cluster: self.shape.cluster }
    }

    pub(super) fn vectors(&self) -> Size {
        self.shape.vectors(self.domain)
    }

    /// Those that it has in this block of rows. Columns and loads go by them from here on.
    pub(super) fn enter(&mut self, w: &mut Writer, row_block: &Index) -> Rows {
        let FoldShape { row_threads, row_lanes: lanes, column_lanes, ahead, .. } = *self.shape;
        let count = self.domain.rows / lanes;
        let (first, are_own) = clamped(w, &self.row_thread.clone().plus(row_block, row_threads), count);
        if let Some(ahead) = ahead.filter(|&it| it < count) {
            let is_there = w.index(&first).with(Less, w.size(count - ahead));
            w.look_ahead(&first, ahead, is_there);
        }
        if let Some(peel) = &self.shape.peel {
            let (congruent, most) =
                (peel.at(std::slice::from_ref(&first)), peel.modulo(column_lanes).range().1);
            self.head = congruent.modulo(column_lanes);
            if self.head.as_constant().is_none() {
                let value = w.index(&self.head);
                self.head = w.variable(most + 1, value);
                w.head = Some(Head { variable: self.head.clone(), congruent, modulus: column_lanes });
            }
        }
        Rows { each: (0..lanes).map(|lane| first.times(lanes).offset(lane)).collect(), are_own }
    }

    /// Those that begin with the vector `first`.
    pub(super) fn chunks(&self, w: &mut Writer, first: &Index, are_all_inside: bool) -> Vec<Chunk> {
        let (crew, lanes) = (self.shape.crew(), self.shape.column_lanes);
        let chunk = |chunk: i64| {
            let value = w.index(first).with(Plus, Expr::word(chunk * crew));
            let (low, high) = first.clone().offset(chunk * crew).range();
            let unchecked =
                w.variable(if are_all_inside { self.vectors() } else { high.max(low) + 1 }, value);
            let (vector, is_inside) = clamped(w, &unchecked, self.vectors());
            let start = self.head.clone().plus(&vector, lanes);
            ((0..lanes).map(|lane| start.clone().offset(lane)).collect(), is_inside)
        };
        (0..self.shape.chunks).map(chunk).collect()
    }

    /// The single columns before the first whole vector and after the last.
    pub(super) fn ends(&self, w: &mut Writer) -> Vec<Chunk> {
        let (crew, whole) = (self.shape.crew(), self.vectors() * self.shape.column_lanes);
        let count = self.domain.columns - whole;
        let chunk = |chunk: i64| {
            let (place, is_inside) = clamped(w, &self.column_thread.clone().offset(chunk * crew), count);
            let (early, late) = (w.index(&place), w.index(&place.offset(whole)));
            let column = early.clone().with(Less, w.index(&self.head)).select(early, late);
            let is_first_split = w.b.within(&self.split, 1);
            (vec![w.variable(self.domain.columns, column)], w.b.and(is_inside, is_first_split))
        };
        (0..ceil_div(count, crew).fixed()).map(chunk).collect()
    }
}
