//! Joins tuples among the threads that share a row: by shuffles within a warp, and then in shared memory.

use indexmap::IndexMap;
use recanon_ir::{DType, Scalar};
use recanon_loops::Binary::{And, Less, Over, Plus, Times, Unequal};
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

/// The threads that share a row.
pub(super) struct Crew {
    /// In one block.
    pub(super) size: i64,
    /// The distance between them.
    pub(super) stride: i64,
    /// The blocks.
    pub(super) cluster: i64,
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
        if self.stride > 1 && self.cluster > 1 {
            Crew { cluster: 1, ..*self }.share(w, &all);
            self.share_among_blocks(w, &all);
        } else if self.warps() > 1 {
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

    fn warps(&self) -> i64 {
        self.size * self.stride * self.cluster / WARP
    }

    /// In a loop, no thread may write to shared memory while another still reads the last turn's.
    pub(super) fn before_sharing_again(&self, w: &mut Writer) {
        if self.warps() > 1 {
            w.push(Statement::Barrier);
        }
    }

    /// Gives an array for each member of each tuple, with what all warps have.
    fn publish<'r>(&self, w: &mut Writer, all: impl Iterator<Item = &'r Registers>) -> Vec<Vec<Variable>> {
        let (lane, warp) =
            (Expr::Thread.with(Remainder, Expr::word(WARP)), Expr::Thread.with(Over, Expr::word(WARP)));
        let (places, writes) =
            (self.warps() * self.stride, lane.clone().with(Less, Expr::word(self.stride * self.cluster)));
        if self.cluster > 1 {
            // Each lane writes to another block.
            let place = self.rank().with(Times, Expr::word(self.size / WARP)).with(Plus, warp);
            return post(w, all, places, writes, place, Some(lane));
        }
        post(w, all, places, writes, warp.with(Times, Expr::word(self.stride)).with(Plus, lane), None)
    }

    fn rank(&self) -> Expr {
        Expr::Block.with(Remainder, Expr::word(self.cluster))
    }

    /// Once each thread knows what its block has found. One thread for each row and block tells that block.
    fn share_among_blocks(&self, w: &mut Writer, all: &[(Combiner, Registers)]) {
        let (stride, places) = (Expr::word(self.stride), self.stride * self.cluster);
        let (row, to) =
            (Expr::Thread.with(Remainder, stride.clone()), Expr::Thread.with(Over, stride.clone()));
        let (writes, place) =
            (Expr::Thread.with(Less, Expr::word(places)), self.rank().with(Times, stride).with(Plus, row));
        let arrays = post(w, all.iter().map(|(_, own)| own), places, writes, place, Some(to));
        gather(w, all, &arrays, places, self.stride);
    }

    /// For each tuple: those of the threads before this one joined, if there can be any, and those of all.
    pub(super) fn scan(
        &self,
        w: &mut Writer,
        combiner: Combiner,
        tuples: Vec<Vec<Id>>,
    ) -> Vec<(Option<Vec<Id>>, Vec<Id>)> {
        if self.size == 1 {
            return tuples.into_iter().map(|own| (None, own)).collect();
        }
        let totals = Vec::from_iter(tuples.iter().map(|own| Registers::new(w, own)));
        let identity = combiner.identity(&mut w.b, &totals[0].tys());
        let earlier = Vec::from_iter(tuples.iter().map(|_| Registers::new(w, &identity)));
        let take = |w: &mut Writer, at: usize, other: Vec<Expr>, is_earlier: Expr| {
            w.when(is_earlier, |w| earlier[at].absorb(w, combiner, |member| other[member].clone()));
            totals[at].absorb(w, combiner, |member| other[member].clone());
        };
        unrolled(w, DType::U32, [1, self.size.min(WARP)], Step::Doubling, |w, apart| {
            for (at, total) in totals.iter().enumerate() {
                let shuffled = |&(ty, own): &(Ty, Variable)| {
                    w.define(ty.into(), Expr::Shuffle(Box::new([own.into(), apart.clone()]))).into()
                };
                let other = total.0.iter().map(shuffled).collect();
                take(w, at, other, Expr::Thread.with(And, apart.clone()).with(Unequal, Expr::word(0)));
            }
        });
        if self.warps() > 1 {
            let arrays = self.publish(w, totals.iter());
            totals.iter().for_each(|total| total.set(w, &identity));
            unrolled(w, DType::U32, [0, self.warps()], Step::By(Expr::word(1)), |w, warp| {
                for (at, arrays) in arrays.iter().enumerate() {
                    let other = arrays.iter().map(|&it| Expr::Element(it, warp.clone().into())).collect();
                    take(w, at, other, warp.clone().with(Less, Expr::Thread.with(Over, Expr::word(WARP))));
                }
            });
        }
        earlier.iter().zip(&totals).map(|(earlier, total)| (Some(earlier.get(w)), total.get(w))).collect()
    }

    /// Among warps.
    fn share(&self, w: &mut Writer, all: &[(Combiner, Registers)]) {
        let arrays = self.publish(w, all.iter().map(|(_, own)| own));
        let readers = if self.warps() <= FEW_WARPS { self.stride } else { WARP };
        gather(w, all, &arrays, self.warps() * self.stride, readers);
        self.shuffle(w, all, readers);
    }
}

/// Gives a shared array for each member of each tuple. A thread that `writes` puts its own at `place`, in its block or
/// in the one whose rank is `to`. Then all wait until the arrays are full.
fn post<'r>(
    w: &mut Writer,
    all: impl Iterator<Item = &'r Registers>,
    places: i64,
    writes: Expr,
    place: Expr,
    to: Option<Expr>,
) -> Vec<Vec<Variable>> {
    let (mailbox, mut bytes) = (to.is_some().then(|| w.fresh()), 0);
    if mailbox.is_some() && w.mailboxes.is_empty() {
        w.push(Statement::AwaitOpening);
    }
    w.mailboxes.extend(mailbox);
    let mut post = |&(ty, variable): &(Ty, Variable)| {
        let (array, ty) = (w.fresh(), if ty == Ty::Bool { Ty::I32 } else { ty });
        w.push(Statement::Array(array, ty.into(), places));
        bytes += places * ty.dtype().size() as i64;
        let store = match mailbox.zip(to.clone()) {
            Some((mailbox, to)) => {
                Statement::Send(mailbox, array, Box::new([to, place.clone(), variable.into()]))
            }
            None => Statement::SetElement(array, place.clone(), variable.into()),
        };
        w.push(Statement::If(writes.clone(), vec![store]));
        array
    };
    let arrays = all.map(|own| own.0.iter().map(&mut post).collect()).collect();
    w.push(mailbox.map_or(Statement::Barrier, |it| Statement::Receive(it, bytes)));
    arrays
}

/// Sets each tuple to a share of its `arrays`, joined. Neighbouring `readers` have different shares.
fn gather(
    w: &mut Writer,
    all: &[(Combiner, Registers)],
    arrays: &[Vec<Variable>],
    places: i64,
    readers: i64,
) {
    for (combiner, own) in all {
        let identity = combiner.identity(&mut w.b, &own.tys());
        own.set(w, &identity);
    }
    unrolled(w, DType::U32, [0, places], Step::By(Expr::word(readers)), |w, row| {
        let place = Expr::from(
            w.define(Type::U32, row.with(Plus, Expr::Thread.with(Remainder, Expr::word(readers)))),
        );
        w.when(place.clone().with(Less, Expr::word(places)), |w| {
            for ((combiner, own), arrays) in all.iter().zip(arrays) {
                own.absorb(w, *combiner, |member| Expr::Element(arrays[member], place.clone().into()));
            }
        });
    });
}
