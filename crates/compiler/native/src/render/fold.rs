//! A nest with reductions: a pass over the row for each phase, then what there is one of for each row.

use super::accumulator::{Accumulator, Crew};
use super::writer::Writer;
use crate::domain::Domain;
use crate::geometry::{FoldShape, ceil_div};
use crate::index::Index;
use crate::scalar::Id;
use crate::schedule::{Nest, Store, Task};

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

pub(super) fn blocks(domain: &Domain, shape: &FoldShape) -> i64 {
    ceil_div(domain.rows / shape.row_lanes, shape.row_threads) * domain.splits
}

/// `index` if it is below `size`, and whether it is.
fn clamped(w: &mut Writer, index: &Index, size: i64) -> (Index, Id) {
    let (is_inside, text) = (w.b.within(index, size), w.index(index));
    let text = match w.b.as_truth(is_inside) {
        Some(true) => text,
        _ => format!("{} ? {text} : 0", w.value(is_inside)),
    };
    (w.variable(size, &text), is_inside)
}

/// For the block whose number is `item`.
pub(super) fn write(w: &mut Writer, nest: &Nest, domain: &Domain, shape: &FoldShape, is_needed: &[bool]) {
    let FoldShape { row_threads, column_threads, .. } = *shape;
    let (lanes, block) = (shape.row_lanes, w.variable(blocks(domain, shape), "item"));
    let row_blocks = blocks(domain, shape) / domain.splits;
    // Neighbours in memory go to neighbouring threads and blocks.
    let (row_thread, column_thread, row_block, split) = match domain.is_across() {
        true => (
            format!("% {row_threads}"),
            format!("/ {row_threads}"),
            block.modulo(row_blocks),
            block.divided(row_blocks),
        ),
        false => (
            format!("/ {column_threads}"),
            format!("% {column_threads}"),
            block.divided(domain.splits),
            block.modulo(domain.splits),
        ),
    };
    let row_thread = w.variable(row_threads, &format!("threadIdx.x {row_thread}"));
    let column_thread = w.variable(column_threads, &format!("threadIdx.x {column_thread}"));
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
        let chunk = |chunk: i64| {
            let text = format!("{} + {}", w.index(first), chunk * self.shape.column_threads);
            let (low, high) = first.clone().offset(chunk * self.shape.column_threads).range();
            let unchecked =
                w.variable(if are_all_inside { self.vectors() } else { high.max(low) + 1 }, &text);
            let (vector, is_inside) = clamped(w, &unchecked, self.vectors());
            (
                (0..self.shape.column_lanes)
                    .map(|lane| vector.times(self.shape.column_lanes).offset(lane))
                    .collect(),
                is_inside,
            )
        };
        (0..self.shape.chunks).map(chunk).collect()
    }

    fn phase(&self, w: &mut Writer, phase: usize, held: Option<&[Chunk]>) {
        let tensors = w.b.tensors;
        let tasks = self.nest.tasks.iter().filter(|task| task.phase == phase && !task.is_per_row);
        let (reductions, mut maps): (Vec<_>, Vec<_>) =
            tasks.partition(|task| task.reduction(tensors).is_some());
        maps.retain(|task| self.is_needed[task.home]);
        if reductions.is_empty() && maps.is_empty() {
            return;
        }
        let mut accumulators = Vec::new();
        for (task, reduction) in reductions.iter().filter_map(|task| Some((*task, task.reduction(tensors)?)))
        {
            for lane in 0..self.rows.len() {
                accumulators.push((
                    task,
                    lane,
                    Accumulator::new(w, reduction.fold, tensors[task.source].dtype),
                ));
            }
        }
        let mut visit = |w: &mut Writer, chunks: &[Chunk]| self.visit(w, chunks, &maps, &mut accumulators);
        match held {
            Some(chunks) => visit(w, chunks),
            None => self.each_batch(w, visit),
        }

        let stride = if self.domain.is_across() { self.shape.row_threads } else { 1 };
        let crew = Crew { size: self.shape.column_threads, stride };
        let (places, all): (Vec<_>, Vec<_>) =
            accumulators.into_iter().map(|(task, lane, it)| ((task.source, lane), it)).unzip();
        for ((tensor, lane), parts) in places.into_iter().zip(crew.finish(w, &all, self.domain)) {
            w.results.extend((0..).zip(parts).map(|(part, value)| ((tensor, part, lane as i64), value)));
        }
    }

    fn each_batch(&self, w: &mut Writer, visit: impl FnOnce(&mut Writer, &[Chunk])) {
        let (vectors, batch) = (self.vectors(), self.shape.chunks * self.shape.column_threads);
        let (first, name) = w.undeclared(vectors);
        let head = if w.kernel.is_cuda() {
            let start = w.index(&self.column_thread.clone().plus(&self.split, batch));
            w.line("#pragma unroll 1");
            format!(
                "for (idx {name} = {start}; {name} < {}; {name} += {})",
                w.size(vectors),
                w.size(batch * self.domain.splits)
            )
        } else {
            let span = ceil_div(vectors, self.domain.splits);
            let (start, end) =
                (w.index(&self.split.times(span)), w.index(&self.split.times(span).offset(span)));
            let all = w.size(vectors);
            let end = w.bind("idx", format!("{end} < {all} ? {end} : {all}"));
            format!("for (idx {name} = {start}; {name} < {end}; ++{name})")
        };
        w.block(&head, |w| {
            let chunks = self.chunks(w, &first, vectors % batch == 0);
            visit(w, &chunks);
        });
    }

    fn element(&self, w: &mut Writer, task: &Task, lane: usize, column: &Index) -> Store {
        w.b.own_lane = Some(lane as i64);
        self.nest.element(&mut w.b, task, &self.rows[lane], column)
    }

    fn visit(
        &self,
        w: &mut Writer,
        chunks: &[Chunk],
        maps: &[&Task],
        accumulators: &mut [(&Task, usize, Accumulator)],
    ) {
        let mut stores = Vec::new();
        for (columns, is_inside) in chunks {
            let guard = w.b.and(self.has_row, *is_inside);
            for (lane, column) in
                (0..self.rows.len()).flat_map(|lane| columns.iter().map(move |it| (lane, it)))
            {
                stores.extend(maps.iter().map(|task| Store { guard, ..self.element(w, task, lane, column) }));
            }
        }
        let mut needs = Writer::needs_of(&stores);
        let mut batches = Vec::new();
        for (task, lane, _) in accumulators.iter() {
            let mut batch = Vec::new();
            for (columns, is_inside) in chunks {
                let values: Vec<Id> =
                    columns.iter().map(|column| self.element(w, task, *lane, column).value).collect();
                needs.extend(&values);
                batch.push((values, *is_inside));
            }
            batches.push(batch);
        }
        w.prepare(&needs);
        w.store(&stores);
        let mut all: Vec<_> = accumulators.iter_mut().map(|it| &mut it.2).collect();
        Accumulator::add_all(w, &mut all, batches, self.shape.is_resident);
    }

    fn per_row(&self, w: &mut Writer) {
        let (tensors, mut stores) = (w.b.tensors, Vec::new());
        for (lane, row) in self.rows.iter().enumerate() {
            for task in self.nest.tasks.iter().filter(|task| self.is_needed[task.home]) {
                let layout = &tensors[task.home].layout;
                if task.is_per_row {
                    stores.push(self.element(w, task, lane, &0.into()));
                } else if task.reduction(tensors).is_some() {
                    let guard = w.b.truth(true);
                    stores.extend((0..layout.shape[0]).map(|part| Store {
                        home: task.home,
                        address: layout.address(&[part.into(), self.split.clone(), row.clone()]),
                        value: w.results[&(task.source, part, lane as i64)],
                        guard,
                        accumulates: false,
                    }));
                }
            }
        }
        if !stores.is_empty() {
            let is_first = w.b.within(&self.column_thread, 1);
            let writes = w.b.and(self.has_row, is_first);
            let head = format!("if ({})", w.value(writes));
            w.block(&head, |w| w.store(&stores));
        }
    }
}
