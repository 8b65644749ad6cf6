//! A nest on the CPU. Its innermost loops have one element in each turn and nothing carried over, so they vectorize.

use recanon_ir::{DType, Scalar};
use recanon_loops::Binary::{Less, Minus, Plus};
use recanon_loops::{Combiner, Fold, Id, Index, Ty};
use recanon_schedule::{Domain, Nest, Strips, Task};
use recanon_tape::{Size, ceil_div};

use super::memory::needs_of;
use super::writer::Writer;
use crate::kernel::{Expr, Pace, Statement, Type, Variable};

/// More floats than this in a row are added up in float64.
const LONGEST_CHAIN: i64 = 256;

/// A part of a run.
struct Strip {
    /// Where the run begins.
    origin: Index,
    /// Within the run.
    start: Expr,
    end: Expr,
}

/// The running results of a reduction: an array for each member, with an element for each of a strip.
struct Running<'a> {
    task: &'a Task,
    combiner: Combiner,
    arrays: Vec<(Ty, Variable)>,
}

struct Walk<'a> {
    nest: &'a Nest,
    strips: &'a Strips,
    is_needed: &'a [bool],
    pace: Pace,
}

/// For the share of the work whose number is `item`.
pub(super) fn write(
    w: &mut Writer,
    item: &Index,
    nest: &Nest,
    strips: &Strips,
    is_needed: &[bool],
    is_scatter: bool,
) {
    let walk = Walk { nest, strips, is_needed, pace: if is_scatter { Pace::Free } else { Pace::Vectorized } };
    w.b.own_lane = Some(0);
    match &nest.domain {
        Some(domain) if domain.is_across() => walk.across(w, item, domain),
        Some(domain) => walk.along(w, item, domain),
        None => {
            let strip = walk.strip(w, item, nest.count);
            walk.elements(w, &strip, 0, &[], &[], |place| [place, 0.into()]);
        }
    }
}

/// The share of `count` that is the `split`-th of `splits`, as the bounds of a loop.
fn share(w: &mut Writer, split: &Index, splits: Size, count: Size) -> [Expr; 3] {
    let span = ceil_div(count, splits);
    [w.index(&split.times(span)), least(w, &split.times(span).offset(span), count), Expr::word(1)]
}

fn least(w: &mut Writer, index: &Index, most: Size) -> Expr {
    let value = w.index(index);
    if index.range().1 <= most {
        return value;
    }
    let most = w.size(most);
    w.bind(Type::Index, value.clone().with(Less, most.clone()).select(value, most))
}

impl Running<'_> {
    fn at(&self, w: &mut Writer, lane: &Expr) -> Vec<Id> {
        self.arrays
            .iter()
            .map(|&(ty, array)| w.snapshot(ty, Expr::Element(array, lane.clone().into())))
            .collect()
    }

    fn set(&self, w: &mut Writer, lane: &Expr, tuple: &[Id]) {
        for (&(_, array), &value) in self.arrays.iter().zip(tuple) {
            let value = w.value(value);
            w.push(Statement::SetElement(array, lane.clone(), value));
        }
    }

    fn absorb(&self, w: &mut Writer, lane: &Expr, tuple: &[Id]) {
        let other = Vec::from_iter(tuple.iter().zip(&self.arrays).map(|(&it, &(ty, _))| w.b.cast(it, ty)));
        let own = self.at(w, lane);
        let both = self.combiner.combine(&mut w.b, &own, &other);
        self.set(w, lane, &both);
    }

    /// Makes those of `lane` the results that later tasks read.
    fn publish(&self, w: &mut Writer, lane: &Expr) {
        let ty = Ty::of(w.b.tensors[self.task.source].dtype);
        for (member, value) in (0..).zip(self.at(w, lane)) {
            let value = w.b.cast(value, ty);
            w.results.insert((self.task.source, member, 0), value);
        }
    }
}

impl<'a> Walk<'a> {
    /// Those of the arrays.
    fn lanes(&self) -> i64 {
        self.strips.length.power_above().max(16).fixed()
    }

    fn each_lane(&self, w: &mut Writer, count: i64, write: impl FnOnce(&mut Writer, Expr)) {
        let bounds = [Expr::word(0), Expr::Literal(DType::U64, Scalar::Int(count)), Expr::word(1)];
        w.repeat(count.into(), bounds, Pace::Vectorized, |w, lane| {
            let lane = w.index(lane);
            write(w, lane);
        });
    }

    /// By its `number` among those of `count` neighbours.
    fn strip(&self, w: &mut Writer, number: &Index, count: Size) -> Strip {
        let Strips { run, length, is_tiled, .. } = *self.strips;
        let (runs, pieces) = (count / run, ceil_div(run, length));
        let (outer, piece) = match is_tiled {
            true => (number.modulo(runs), number.divided(runs)),
            false => (number.divided(pieces), number.modulo(pieces)),
        };
        let (outer, start) = (w.index(&outer), piece.times(length));
        Strip {
            origin: w.variable(runs, outer).times(run),
            start: w.index(&start),
            end: least(w, &start.offset(length), run),
        }
    }

    /// The reductions of a phase, of which each lane is to take `chain` tuples.
    fn begin(&self, w: &mut Writer, phase: usize, chain: Size) -> Vec<Running<'a>> {
        let mut all = Vec::new();
        for task in self.nest.tasks.iter().filter(|task| task.phase == phase) {
            let Some(reduction) = task.reduction(w.b.tensors) else { continue };
            // A schedule for the CPU has no moments.
            let Fold::By(combiner) = reduction.fold else { continue };
            let mut tys = reduction.body.tys();
            if combiner == Combiner::Sum && tys[0].is_float() && chain > LONGEST_CHAIN {
                tys[0] = Ty::F64;
            }
            let running = Running { task, combiner, arrays: tys.iter().map(|&ty| (ty, w.fresh())).collect() };
            running
                .arrays
                .iter()
                .for_each(|&(ty, array)| w.push(Statement::Array(array, ty.into(), self.lanes())));
            let identity = combiner.identity(&mut w.b, &tys);
            self.each_lane(w, self.lanes(), |w, lane| running.set(w, &lane, &identity));
            all.push(running);
        }
        all
    }

    /// A loop over `strip`. It gives `write` the element's place among all neighbours, and its lane.
    fn each_element<T>(
        &self,
        w: &mut Writer,
        strip: &Strip,
        build: impl FnOnce(&mut Writer, Index) -> (T, Vec<Id>),
        write: impl FnOnce(&mut Writer, T, &[Id], Expr),
    ) {
        let (variable, within) = w.undeclared(self.strips.run);
        let (built, needs) = build(w, strip.origin.clone().plus(&within, 1));
        w.hoist(
            &needs,
            (variable, self.strips.run),
            self.nest.domain.as_ref().is_some_and(Domain::is_across),
        );
        let bounds = [strip.start.clone(), strip.end.clone(), Expr::word(1)];
        w.repeat_with(variable, bounds, self.pace.clone(), |w| {
            write(w, built, &needs, Expr::from(variable).with(Minus, strip.start.clone()))
        });
    }

    /// Stores the maps of a phase and folds its reductions. `finished` are those that have a result in each lane.
    fn elements(
        &self,
        w: &mut Writer,
        strip: &Strip,
        phase: usize,
        running: &[Running],
        finished: &[Running],
        row_and_column: impl FnOnce(Index) -> [Index; 2],
    ) {
        let build = |w: &mut Writer, place| {
            let ([row, column], tensors) = (row_and_column(place), w.b.tensors);
            let is_map = |it: &&Task| !it.is_per_row && it.reduction(tensors).is_none();
            let maps = self
                .nest
                .tasks
                .iter()
                .filter(is_map)
                .filter(|it| it.phase == phase && self.is_needed[it.home]);
            let stores = Vec::from_iter(maps.map(|task| self.nest.element(&mut w.b, task, &row, &column)));
            let tuples = Vec::from_iter(running.iter().map(|it| it.task.tuple(&mut w.b, &row, &column)));
            let needs = [needs_of(&stores), tuples.concat()].concat();
            ((stores, tuples), needs)
        };
        self.each_element(w, strip, build, |w, (stores, tuples), needs, lane| {
            finished.iter().for_each(|it| it.publish(w, &lane));
            w.prepare(needs);
            w.store(&stores);
            running.iter().zip(tuples).for_each(|(it, tuple)| it.absorb(w, &lane, &tuple));
        });
    }

    fn phases(&self) -> impl Iterator<Item = usize> {
        let tasks = self.nest.tasks.iter().filter(|task| !task.is_per_row);
        0..=tasks.map(|task| task.phase).max().unwrap_or(0)
    }

    fn along(&self, w: &mut Writer, item: &Index, domain: &Domain) {
        let (row, split, count) =
            (item.divided(domain.splits), item.modulo(domain.splits), self.strips.among(domain.columns));
        let row = w.index(&row);
        let row = w.variable(domain.rows, row);
        for phase in self.phases() {
            let running = self.begin(w, phase, ceil_div(count, domain.splits));
            let bounds = share(w, &split, domain.splits, count);
            w.repeat(count, bounds, Pace::Free, |w, number| {
                let strip = self.strip(w, number, domain.columns);
                self.elements(w, &strip, phase, &running, &[], |column| [row.clone(), column]);
            });
            for it in &running {
                for half in (0..self.lanes().ilog2()).rev().map(|power| 1 << power) {
                    self.each_lane(w, half, |w, lane| {
                        let other = it.at(w, &lane.clone().with(Plus, Expr::word(half)));
                        it.absorb(w, &lane, &other);
                    });
                }
                it.publish(w, &Expr::word(0));
            }
        }
        let stores = w.stores_of_a_row(self.nest, self.is_needed, &row, &split, 0);
        w.store(&stores);
    }

    fn across(&self, w: &mut Writer, item: &Index, domain: &Domain) {
        let count = self.strips.among(domain.rows);
        let (strip, split) = (self.strip(w, &item.modulo(count), domain.rows), item.divided(count));
        let mut finished = Vec::new();
        for phase in self.phases() {
            let running = self.begin(w, phase, ceil_div(domain.columns, domain.splits));
            let bounds = share(w, &split, domain.splits, domain.columns);
            w.repeat(domain.columns, bounds, Pace::Free, |w, column| {
                self.elements(w, &strip, phase, &running, &finished, |row| [row, column.clone()]);
            });
            finished.extend(running);
        }
        self.each_element(
            w,
            &strip,
            |_, row| (row, Vec::new()),
            |w, row, _, lane| {
                finished.iter().for_each(|it| it.publish(w, &lane));
                let stores = w.stores_of_a_row(self.nest, self.is_needed, &row, &split, 0);
                w.store(&stores);
            },
        );
    }
}
