//! A nest with reductions on a GPU: a pass over the row for each phase, then what there is one of for each row.

use recanon_loops::{Index, Ty};
use recanon_schedule::{Domain, EarlyLoads, FoldShape, Nest, Store, Task};
use recanon_tape::ceil_div;

use super::accumulator::Accumulator;
use super::batch::Batch;
use super::crossing::ColumnSums;
use super::memory::needs_of;
use super::share::{Chunk, Rows, Share};
use super::writer::Writer;
use crate::kernel::Pace;

/// The work of a thread on its present rows.
struct Pass<'a> {
    nest: &'a Nest,
    share: &'a Share<'a>,
    is_needed: &'a [bool],
    rows: Rows,
    column_sums: Option<&'a ColumnSums<'a>>,
}

/// For the block whose number is `block`.
pub(super) fn write(
    w: &mut Writer,
    block: &Index,
    nest: &Nest,
    domain: &Domain,
    shape: &FoldShape,
    is_needed: &[bool],
) {
    let mut share = Share::new(w, block, domain, shape);
    let Some(walkers) = shape.walkers else {
        let rows = share.enter(w, &share.row_block.clone());
        let held =
            shape.is_resident.then(|| [share.chunks(w, &share.column_thread, false), share.ends(w)].concat());
        return Pass { nest, share: &share, is_needed, rows, column_sums: None }.write(w, held.as_deref());
    };
    let held = share.chunks(w, &share.column_thread, false);
    let column_sums = ColumnSums::new(w, nest, &held);
    let row_blocks = ceil_div(domain.rows / shape.row_lanes, shape.row_threads);
    let (start, end, step) = (w.index(block), w.size(row_blocks), w.size(walkers));
    w.repeat(row_blocks, [start, end, step], Pace::Rolled, |w, row_block| {
        let rows = share.enter(w, row_block);
        Pass { nest, share: &share, is_needed, rows, column_sums: Some(&column_sums) }.write(w, Some(&held));
        share.crew().before_sharing_again(w);
    });
    column_sums.store(w, &share);
}

impl Pass<'_> {
    fn write(&self, w: &mut Writer, held: Option<&[Chunk]>) {
        match (self.share.shape.early_loads, held) {
            (EarlyLoads::None, _) => {}
            (EarlyLoads::All, Some(chunks)) => self.load_early(w, chunks),
            _ => self.load_early(w, &[]),
        }
        for phase in 0..=self.nest.tasks.iter().map(|task| task.phase).max().unwrap_or(0) {
            w.will_reread =
                held.is_none() && self.nest.tasks.iter().any(|it| !it.is_per_row && it.phase > phase);
            self.phase(w, phase, held);
        }
        self.per_row(w);
    }

    /// What any phase needs for `chunks`, and what the rows need at the end.
    fn load_early(&self, w: &mut Writer, chunks: &[Chunk]) {
        let (tensors, mut needs) = (w.b.tensors, Vec::new());
        for (lane, row) in self.rows.each.iter().enumerate() {
            w.b.own_lane = Some(lane as i64);
            for task in &self.nest.tasks {
                let of_row = task.is_per_row.then(Index::default);
                let columns = chunks.iter().flat_map(|it| &it.0).filter(|_| !task.is_per_row).chain(&of_row);
                for column in columns {
                    if task.reduction(tensors).is_some() {
                        needs.extend(task.tuple(&mut w.b, row, column));
                    } else if self.is_needed[task.home] {
                        needs.push(self.nest.element(&mut w.b, task, row, column).value);
                    }
                }
            }
        }
        w.fetch_early(&needs);
    }

    fn phase(&self, w: &mut Writer, phase: usize, held: Option<&[Chunk]>) {
        let (tensors, mut maps, mut folds, mut accumulators) =
            (w.b.tensors, Vec::new(), Vec::new(), Vec::new());
        let is_due = |task: &&Task| task.phase == phase && !task.is_per_row && !task.is_crossing;
        for task in self.nest.tasks.iter().filter(is_due) {
            let Some(reduction) = task.reduction(tensors) else {
                maps.extend(self.is_needed[task.home].then_some(task));
                continue;
            };
            for lane in 0..self.rows.each.len() {
                folds.push((task, lane));
                accumulators.push(Accumulator::new(
                    w,
                    reduction,
                    task.peak.is_some(),
                    Ty::of(tensors[task.source].dtype),
                ));
            }
        }
        let mut visit = |w: &mut Writer, chunks: &[Chunk]| {
            let batches = self.visit(w, chunks, phase, &maps, &folds);
            Accumulator::add_all(w, &mut accumulators, batches, held.is_some());
        };
        match held {
            Some(chunks) => visit(w, chunks),
            None if folds.is_empty() && maps.is_empty() => return,
            None => self.each_batch(w, visit),
        }

        let results = Accumulator::finish_all(w, &accumulators, &self.share.crew(), self.share.domain);
        for ((task, lane), members) in folds.into_iter().zip(results) {
            w.results.extend(
                (0..).zip(members).map(|(member, value)| ((task.source, member, lane as i64), value)),
            );
        }
    }

    fn each_batch(&self, w: &mut Writer, mut visit: impl FnMut(&mut Writer, &[Chunk])) {
        let Share { domain, shape, split, column_thread, .. } = self.share;
        let (vectors, batch) = (self.share.vectors(), shape.chunks * shape.crew());
        let start = w.index(&column_thread.clone().plus(split, batch));
        let bounds = [start, w.size(vectors), w.size(batch * domain.splits)];
        w.repeat(vectors, bounds, Pace::Rolled, |w, first| {
            let chunks = self.share.chunks(w, first, vectors % batch == 0);
            visit(w, &chunks);
        });
        for (column, is_own) in self.share.ends(w) {
            let (is_own, always) = (w.value(is_own), w.b.truth(true));
            w.when(is_own, |w| visit(w, &[(column, always)]));
        }
    }

    fn element(&self, w: &mut Writer, task: &Task, lane: usize, column: &Index) -> Store {
        w.b.own_lane = Some(lane as i64);
        self.nest.element(&mut w.b, task, &self.rows.each[lane], column)
    }

    /// Stores the `maps` of these chunks, and gives what each of `folds` has there.
    fn visit(
        &self,
        w: &mut Writer,
        chunks: &[Chunk],
        phase: usize,
        maps: &[&Task],
        folds: &[(&Task, usize)],
    ) -> Vec<Batch> {
        let (rows, mut stores) = (&self.rows.each, Vec::new());
        for (columns, is_inside) in chunks {
            let guard = w.b.and(self.rows.are_own, *is_inside);
            for (lane, column) in (0..rows.len()).flat_map(|lane| columns.iter().map(move |it| (lane, it))) {
                stores.extend(maps.iter().map(|task| Store { guard, ..self.element(w, task, lane, column) }));
            }
        }
        let batch = |&(task, lane): &(&Task, usize)| {
            w.b.own_lane = Some(lane as i64);
            let run = |(columns, is_inside): &Chunk| {
                (columns.iter().map(|column| task.tuple(&mut w.b, &rows[lane], column)).collect(), *is_inside)
            };
            Batch(chunks.iter().map(run).collect())
        };
        let (batches, mut needs) = (Vec::from_iter(folds.iter().map(batch)), needs_of(&stores));
        needs.extend(batches.iter().flat_map(|batch| &batch.0).flat_map(|(tuples, _)| tuples).flatten());
        let terms = self.column_sums.map(|it| it.terms(w, phase, &self.rows)).unwrap_or_default();
        needs.extend(terms.iter().map(|(_, term)| term));
        w.prepare(&needs);
        w.store(&stores);
        ColumnSums::add(w, &terms);
        batches
    }

    fn per_row(&self, w: &mut Writer) {
        let of_row = |(lane, row)| w.stores_of_a_row(self.nest, self.is_needed, row, &self.share.split, lane);
        let stores = Vec::from_iter((0..).zip(&self.rows.each).flat_map(of_row));
        if !stores.is_empty() {
            let is_first = w.b.within(&self.share.column_thread, 1);
            let writes = w.b.and(self.rows.are_own, is_first);
            let writes = w.value(writes);
            w.when(writes, |w| w.store(&stores));
        }
    }
}

impl Writer<'_, '_> {
    /// What there is one of for each row, once the results of its `lane` are known.
    pub(super) fn stores_of_a_row(
        &mut self,
        nest: &Nest,
        is_needed: &[bool],
        row: &Index,
        split: &Index,
        lane: i64,
    ) -> Vec<Store> {
        let (tensors, mut stores) = (self.b.tensors, Vec::new());
        self.b.own_lane = Some(lane);
        for task in nest.tasks.iter().filter(|task| is_needed[task.home] && !task.is_crossing) {
            let layout = &tensors[task.home].layout;
            if task.is_per_row {
                stores.push(nest.element(&mut self.b, task, row, &0.into()));
            } else if task.reduction(tensors).is_some() {
                let (guard, first) =
                    (self.b.truth(true), row.clone().plus(split, layout.strides[1]).joined());
                stores.extend((0..layout.shape[0].fixed()).map(|member| Store {
                    home: task.home,
                    address: first.clone().offset(member * layout.strides[0]),
                    value: self.results[&(task.source, member, lane)],
                    guard,
                    combiner: None,
                }));
            }
        }
        stores
    }
}
