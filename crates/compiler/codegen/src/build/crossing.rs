//! The sums of columns that a block gathers while it walks down the rows.

use recanon_loops::{Combiner, Id, Index, Ty};
use recanon_schedule::{Nest, Store, Task};

use super::batch::Batch;
use super::crew::{Crew, Registers};
use super::share::{Chunk, Rows, Share};
use super::writer::Writer;

pub(super) struct ColumnSums<'a>(Vec<ColumnSum<'a>>);

struct ColumnSum<'a> {
    task: &'a Task,
    column: &'a Index,
    is_own: Id,
    running: Registers,
}

impl<'a> ColumnSums<'a> {
    pub(super) fn new(w: &mut Writer, nest: &'a Nest, held: &'a [Chunk]) -> ColumnSums<'a> {
        let (zero, mut sums) = (Combiner::Sum.identity(&mut w.b, &[Ty::F32]), Vec::new());
        for task in nest.tasks.iter().filter(|task| task.is_crossing) {
            for (columns, is_own) in held {
                let sum =
                    |column| ColumnSum { task, column, is_own: *is_own, running: Registers::new(w, &zero) };
                sums.extend(columns.iter().map(sum));
            }
        }
        ColumnSums(sums)
    }

    /// What `rows` bring to each sum of this phase.
    pub(super) fn terms(&self, w: &mut Writer, phase: usize, rows: &Rows) -> Vec<(&Registers, Id)> {
        let term = |it: &ColumnSum, w: &mut Writer| {
            let of_row = |(lane, row)| {
                w.b.own_lane = Some(lane);
                it.task.tuple(&mut w.b, row, it.column)
            };
            let batch = Batch(vec![((0..).zip(&rows.each).map(of_row).collect(), rows.are_own)]);
            batch.folded(&mut w.b, Combiner::Sum, &[Ty::F32])[0]
        };
        self.0.iter().filter(|it| it.task.phase == phase).map(|it| (&it.running, term(it, w))).collect()
    }

    pub(super) fn add(w: &mut Writer, terms: &[(&Registers, Id)]) {
        for (running, term) in terms {
            let term = w.value(*term);
            running.absorb(w, Combiner::Sum, |_| term.clone());
        }
    }

    /// As the block's split of each reduction.
    pub(super) fn store(&self, w: &mut Writer, share: &Share) {
        let crew = Crew { size: share.shape.row_threads, stride: share.shape.column_threads, cluster: 1 };
        let own = self.0.iter().map(|it| (Combiner::Sum, it.running.get(w))).collect();
        let (totals, is_first) = (crew.exchange(w, own), w.b.within(&share.row_thread, 1));
        let store = |(it, total): (&ColumnSum, Vec<Id>)| Store {
            home: it.task.home,
            address: it.column.clone().plus(&share.row_block, share.domain.columns),
            value: total[0],
            guard: w.b.and(is_first, it.is_own),
            combiner: None,
        };
        let stores = Vec::from_iter(self.0.iter().zip(totals).map(store));
        w.store(&stores);
    }
}
