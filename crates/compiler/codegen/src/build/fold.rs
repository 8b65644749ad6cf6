//! A nest with reductions: a pass over the row for each phase, then what there is one of for each row.

use recanon_loops::Binary::{Less, Over, Plus};
use recanon_loops::{Id, Index, Ty};
use recanon_schedule::{Domain, FoldShape, Nest, Store, Task, ceil_div};

use super::accumulator::Accumulator;
use super::batch::Batch;
use super::crew::Crew;
use super::memory::needs_of;
use super::writer::Writer;
use crate::kernel::{Expr, Loop, Operator, Pace, Statement, Step, Type};

/// A thread's share of the work.
struct Pass<'a> {
    nest: &'a Nest,
    domain: &'a Domain,
    shape: &'a FoldShape,
    is_needed: &'a [bool],
    /// One row for each lane, if the domain is across.
    rows: Vec<Index>,
    has_row: Id,
    split: Index,
    column_thread: Index,
}

/// Neighbouring columns, and whether they are the thread's own. If not, they are still safe to read.
type Chunk = (Vec<Index>, Id);

/// `index` if it is below `size`, and whether it is.
fn clamped(w: &mut Writer, index: &Index, size: i64) -> (Index, Id) {
    let (is_inside, mut value) = (w.b.within(index, size), w.index(index));
    if w.b.as_truth(is_inside) != Some(true) {
        value = w.value(is_inside).select(value, Expr::word(0));
    }
    (w.variable(size, value), is_inside)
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
    let FoldShape { row_threads, column_threads, row_lanes: lanes, .. } = *shape;
    let row_blocks = shape.blocks(domain) / domain.splits;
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
    let (row_thread, column_thread) =
        (w.variable(row_threads, row_thread), w.variable(column_threads, column_thread));
    let (first, has_row) = clamped(w, &row_thread.plus(&row_block, row_threads), domain.rows / lanes);
    let rows = (0..lanes).map(|lane| first.times(lanes).offset(lane)).collect();
    let pass = Pass { nest, domain, shape, is_needed, rows, has_row, split, column_thread };

    let held = shape.is_resident.then(|| pass.chunks(w, &pass.column_thread, false));
    for phase in 0..=nest.tasks.iter().map(|task| task.phase).max().unwrap_or(0) {
        pass.phase(w, phase, held.as_deref());
    }
    pass.per_row(w);
}

impl Pass<'_> {
    fn vectors(&self) -> i64 {
        self.domain.columns / self.shape.column_lanes
    }

    fn chunks(&self, w: &mut Writer, first: &Index, are_all_inside: bool) -> Vec<Chunk> {
        let FoldShape { column_threads, column_lanes, .. } = *self.shape;
        let chunk = |chunk: i64| {
            let value = w.index(first).with(Plus, Expr::word(chunk * column_threads));
            let (low, high) = first.clone().offset(chunk * column_threads).range();
            let unchecked =
                w.variable(if are_all_inside { self.vectors() } else { high.max(low) + 1 }, value);
            let (vector, is_inside) = clamped(w, &unchecked, self.vectors());
            ((0..column_lanes).map(|lane| vector.times(column_lanes).offset(lane)).collect(), is_inside)
        };
        (0..self.shape.chunks).map(chunk).collect()
    }

    fn phase(&self, w: &mut Writer, phase: usize, held: Option<&[Chunk]>) {
        let (tensors, mut maps, mut folds, mut accumulators) =
            (w.b.tensors, Vec::new(), Vec::new(), Vec::new());
        for task in self.nest.tasks.iter().filter(|task| task.phase == phase && !task.is_per_row) {
            let Some(reduction) = task.reduction(tensors) else {
                maps.extend(self.is_needed[task.home].then_some(task));
                continue;
            };
            for lane in 0..self.rows.len() {
                folds.push((task, lane));
                accumulators.push(Accumulator::new(w, reduction, Ty::of(tensors[task.source].dtype)));
            }
        }
        if folds.is_empty() && maps.is_empty() {
            return;
        }
        let mut visit = |w: &mut Writer, chunks: &[Chunk]| {
            let batches = self.visit(w, chunks, &maps, &folds);
            Accumulator::add_all(w, &mut accumulators, batches, self.shape.is_resident);
        };
        match held {
            Some(chunks) => visit(w, chunks),
            None => self.each_batch(w, visit),
        }

        let stride = if self.domain.is_across() { self.shape.row_threads } else { 1 };
        let crew = Crew { size: self.shape.column_threads, stride };
        for ((task, lane), members) in
            folds.into_iter().zip(Accumulator::finish_all(w, &accumulators, &crew, self.domain))
        {
            w.results.extend(
                (0..).zip(members).map(|(member, value)| ((task.source, member, lane as i64), value)),
            );
        }
    }

    fn each_batch(&self, w: &mut Writer, visit: impl FnOnce(&mut Writer, &[Chunk])) {
        let (vectors, batch) = (self.vectors(), self.shape.chunks * self.shape.column_threads);
        let (variable, first) = w.undeclared(vectors);
        let (start, end, step, pace) = if w.parameters.is_cuda() {
            let start = w.index(&self.column_thread.clone().plus(&self.split, batch));
            (start, w.size(vectors), w.size(batch * self.domain.splits), Pace::Rolled)
        } else {
            let span = ceil_div(vectors, self.domain.splits);
            let (start, end) =
                (w.index(&self.split.times(span)), w.index(&self.split.times(span).offset(span)));
            let all = w.size(vectors);
            let end = w.bind(Type::Index, end.clone().with(Less, all.clone()).select(end, all));
            (start, end, Expr::word(1), Pace::Free)
        };
        let body = w.block(|w| {
            let chunks = self.chunks(w, &first, vectors % batch == 0);
            visit(w, &chunks);
        });
        w.push(Statement::For(Box::new(Loop {
            variable,
            ty: Type::Index,
            start,
            end,
            step: Step::By(step),
            pace,
            body,
        })));
    }

    fn element(&self, w: &mut Writer, task: &Task, lane: usize, column: &Index) -> Store {
        w.b.own_lane = Some(lane as i64);
        self.nest.element(&mut w.b, task, &self.rows[lane], column)
    }

    /// Stores the `maps` of these chunks, and gives what each of `folds` has there.
    fn visit(
        &self,
        w: &mut Writer,
        chunks: &[Chunk],
        maps: &[&Task],
        folds: &[(&Task, usize)],
    ) -> Vec<Batch> {
        let mut stores = Vec::new();
        for (columns, is_inside) in chunks {
            let guard = w.b.and(self.has_row, *is_inside);
            for (lane, column) in
                (0..self.rows.len()).flat_map(|lane| columns.iter().map(move |it| (lane, it)))
            {
                stores.extend(maps.iter().map(|task| Store { guard, ..self.element(w, task, lane, column) }));
            }
        }
        let batch = |&(task, lane): &(&Task, usize)| {
            w.b.own_lane = Some(lane as i64);
            let run = |(columns, is_inside): &Chunk| {
                (
                    columns.iter().map(|column| task.tuple(&mut w.b, &self.rows[lane], column)).collect(),
                    *is_inside,
                )
            };
            Batch(chunks.iter().map(run).collect())
        };
        let (batches, mut needs) = (Vec::from_iter(folds.iter().map(batch)), needs_of(&stores));
        needs.extend(batches.iter().flat_map(|batch| &batch.0).flat_map(|(tuples, _)| tuples).flatten());
        w.prepare(&needs);
        w.store(&stores);
        batches
    }

    fn per_row(&self, w: &mut Writer) {
        let (tensors, mut stores) = (w.b.tensors, Vec::new());
        for (lane, row) in self.rows.iter().enumerate() {
            for task in self.nest.tasks.iter().filter(|task| self.is_needed[task.home]) {
                let layout = &tensors[task.home].layout;
                if task.is_per_row {
                    stores.push(self.element(w, task, lane, &0.into()));
                } else if task.reduction(tensors).is_some() {
                    let (guard, first) =
                        (w.b.truth(true), row.clone().plus(&self.split, layout.strides[1]).joined());
                    stores.extend((0..layout.shape[0]).map(|member| Store {
                        home: task.home,
                        address: first.clone().offset(member * layout.strides[0]),
                        value: w.results[&(task.source, member, lane as i64)],
                        guard,
                        combiner: None,
                    }));
                }
            }
        }
        if !stores.is_empty() {
            let is_first = w.b.within(&self.column_thread, 1);
            let writes = w.b.and(self.has_row, is_first);
            let writes = w.value(writes);
            w.when(writes, |w| w.store(&stores));
        }
    }
}
