//! Joins tuples among the threads of a block that share a row: by shuffles within a warp, and then in shared memory.

use indexmap::IndexMap;
use recanon_ir::{DType, Scalar};
use recanon_loops::Binary::{Less, Over, Plus, Times};
use recanon_loops::{Combiner, Id, Ty};
use recanon_schedule::WARP;

use super::writer::Writer;
use crate::kernel::Operator::Remainder;
use crate::kernel::{Expr, Loop, Pace, Statement, Step, Type, Variable};

/// Up to so many warps, each thread reads what all of them found.
const FEW_WARPS: i64 = 8;

/// A tuple in variables that can change.
#[derive(Clone)]
pub(super) struct Registers(pub(super) Vec<(Ty, Variable)>);

impl Registers {
    pub(super) fn new(w: &mut Writer, values: &[Id]) -> Registers {
        let declare = |&value: &Id| {
            let (ty, variable, value) = (w.b.ty(value), w.fresh(), w.value(value));
            w.push(Statement::Mutable(variable, ty.into(), value));
            (ty, variable)
        };
        Registers(values.iter().map(declare).collect())
    }

    pub(super) fn tys(&self) -> Vec<Ty> {
        self.0.iter().map(|(ty, _)| *ty).collect()
    }

    pub(super) fn get(&self, w: &mut Writer) -> Vec<Id> {
        self.0.iter().map(|&(ty, variable)| w.snapshot(ty, variable.into())).collect()
    }

    pub(super) fn set(&self, w: &mut Writer, values: &[Id]) {
        for (&(_, variable), &value) in self.0.iter().zip(values) {
            let value = w.value(value);
            w.push(Statement::Assign(variable, value));
        }
    }

    /// Joins it with the tuple whose members `other` gives, by their places.
    pub(super) fn absorb(&self, w: &mut Writer, combiner: Combiner, other: impl Fn(usize) -> Expr) {
        let own = self.get(w);
        let other =
            Vec::from_iter(self.0.iter().enumerate().map(|(place, &(ty, _))| w.snapshot(ty, other(place))));
        let both = combiner.combine(&mut w.b, &own, &other);
        self.set(w, &both);
    }
}

/// The threads of a block that share a row.
pub(super) struct Crew {
    pub(super) size: i64,
    /// The distance between them.
    pub(super) stride: i64,
}

fn unrolled(
    w: &mut Writer,
    dtype: DType,
    [start, end]: [i64; 2],
    step: Step,
    turn: impl FnOnce(&mut Writer, Expr),
) {
    let (variable, [start, end]) = (w.fresh(), [start, end].map(|it| Expr::Literal(dtype, Scalar::Int(it))));
    let (ty, body) = (Type::Number(dtype), w.block(|w| turn(w, variable.into())));
    w.push(Statement::For(Box::new(Loop { variable, ty, start, end, step, pace: Pace::Unrolled, body })));
}

impl Crew {
    /// Each tuple joined over the crew, and known to all of it.
    pub(super) fn exchange(&self, w: &mut Writer, tuples: Vec<(Combiner, Vec<Id>)>) -> Vec<Vec<Id>> {
        if self.size == 1 || tuples.is_empty() {
            return tuples.into_iter().map(|it| it.1).collect();
        }
        let mut distinct = IndexMap::new();
        let mut place_of = |tuple: (Combiner, Vec<Id>)| {
            let entry = distinct.entry(tuple);
            let place = entry.index();
            entry.or_insert_with_key(|(combiner, values)| (*combiner, Registers::new(w, values)));
            place
        };
        let places = Vec::from_iter(tuples.into_iter().map(&mut place_of));
        let all = Vec::from_iter(distinct.into_values());
        self.shuffle(w, &all, WARP.min(self.size * self.stride));
        if self.size * self.stride / WARP > 1 {
            self.share(w, &all);
        }
        let known = Vec::from_iter(all.iter().map(|(_, registers)| registers.get(w)));
        places.into_iter().map(|place| known[place].clone()).collect()
    }

    /// Among the threads of a warp that are less than `end` apart.
    fn shuffle(&self, w: &mut Writer, all: &[(Combiner, Registers)], end: i64) {
        if self.stride < end {
            unrolled(w, DType::I32, [self.stride, end], Step::Doubling, |w, apart| {
                for (combiner, own) in all {
                    own.absorb(w, *combiner, |member| {
                        Expr::Shuffle(Box::new([own.0[member].1.into(), apart.clone()]))
                    });
                }
            });
        }
    }

    /// Among warps.
    fn share(&self, w: &mut Writer, all: &[(Combiner, Registers)]) {
        let (stride, warps) = (self.stride, self.size * self.stride / WARP);
        let (places, lane) = (warps * stride, Expr::Thread.with(Remainder, Expr::word(WARP)));
        let place = Expr::Thread
            .with(Over, Expr::word(WARP))
            .with(Times, Expr::word(stride))
            .with(Plus, lane.clone());
        let mut publish = |&(ty, variable): &(Ty, Variable)| {
            let array = w.fresh();
            let store = Statement::SharedStore(array, place.clone(), variable.into());
            w.push(Statement::SharedArray(array, ty.into(), places));
            w.push(Statement::If(lane.clone().with(Less, Expr::word(stride)), vec![store]));
            array
        };
        let arrays: Vec<Vec<Variable>> =
            all.iter().map(|(_, own)| own.0.iter().map(&mut publish).collect()).collect();
        w.push(Statement::Barrier);
        for (combiner, own) in all {
            let identity = combiner.identity(&mut w.b, &own.tys());
            own.set(w, &identity);
        }
        let readers = if warps <= FEW_WARPS { stride } else { WARP };
        unrolled(w, DType::U32, [0, places], Step::By(Expr::word(readers)), |w, row| {
            let place = Expr::from(
                w.define(Type::U32, row.with(Plus, Expr::Thread.with(Remainder, Expr::word(readers)))),
            );
            w.when(place.clone().with(Less, Expr::word(places)), |w| {
                for ((combiner, own), arrays) in all.iter().zip(&arrays) {
                    own.absorb(w, *combiner, |member| Expr::Shared(arrays[member], place.clone().into()));
                }
            });
        });
        self.shuffle(w, all, readers);
    }
}
