//! `sort` and `topk`. Short runs are ordered by counting, and then merged. Equal values keep their order.

use recanon_ir::DType;
use recanon_ir::operator::Sorting;
use recanon_tape::Size;

use super::site::{Made, Site};
use crate::body::{Bounds, Host};
use crate::builder::Builder;
use crate::combiner::Combiner;
use crate::extent::Extent;
use crate::id::Id;
use crate::index::Index;
use crate::layout::Layout;
use crate::loops::Loops;
use crate::scalar::Binary::{AtLeast, AtMost, Equal, Less, Minus, Or, Plus, Unequal};
use crate::scalar::{Primitive, Ty};
use crate::tensor::{Fold, View};

/// Counting takes a comparison for each pair of a run. A row of up to so many is one run.
const LONGEST_COUNTED: i64 = 256;
const FIRST_RUN: i64 = 32;
/// So many of the greatest are found one after the other, with no sort.
const MOST_PICKED: i64 = 8;

/// The rows of a tensor along one dimension.
struct Rows {
    layout: Layout,
    dim: usize,
    length: Size,
    is_falling: bool,
}

pub(super) fn order(site: &mut Site) -> Made {
    let (input, is_top) = (site.input()?, site.is(Sorting::Topk));
    let dim = site.dim("dim", input.shape().len().max(1))?;
    let length = input.shape().get(dim).copied().unwrap_or(Size::ONE);
    if length < 2 || site.result(0).count() == 0 {
        return Ok(vec![
            site.define_result(0, |b, at| input.read(b, at)),
            site.define_result(1, |b, _| b.integer(0)),
        ]);
    }
    let is_falling = site.flag(if is_top { "largest" } else { "descending" });
    let (rows, kept) =
        (Rows { layout: input.layout.dense(), dim, length, is_falling }, site.result(0).shape[dim]);
    let places = match is_top && is_falling && kept <= MOST_PICKED {
        true => rows.greatest(site, &input, kept.fixed()),
        false => rows.sorted(&mut site.lowering.loops, &input),
    };
    let values = site.define_result(0, |b, at| {
        let place = places.read(b, at);
        rows.read(b, &input, at, place)
    });
    Ok(vec![values, site.define_result(1, |b, at| places.read(b, at))])
}

fn comparable(b: &mut Builder, value: Id) -> Id {
    if b.ty(value) == Ty::Bool { b.cast(value, Ty::I32) } else { value }
}

impl Rows {
    fn with(&self, at: &[Index], own: Index) -> Vec<Index> {
        let mut at = at[..self.layout.shape.len()].to_vec();
        at[self.dim] = own;
        at
    }

    /// The element of the row of `at` that is at `place`, or some other if that is outside it.
    fn read(&self, b: &mut Builder, of: &View, at: &[Index], place: Id) -> Id {
        let place = b.index(place, self.length, Bounds::Clamped);
        of.read(b, &self.with(at, place))
    }

    /// Whether `first` must come before `second`. NaN is the greatest.
    fn precedes(&self, b: &mut Builder, first: Id, second: Id) -> Id {
        let [low, high] =
            if self.is_falling { [second, first] } else { [first, second] }.map(|it| comparable(b, it));
        let is_less = b.binary(Less, low, high);
        if !b.ty(low).is_float() {
            return is_less;
        }
        let (is_number, is_nan) = (b.binary(Equal, low, low), b.binary(Unequal, high, high));
        let is_below_nan = b.and(is_number, is_nan);
        b.binary(Or, is_less, is_below_nan)
    }

    /// The places of the `count` greatest.
    fn greatest(&self, site: &mut Site, values: &View, count: i64) -> View {
        let folded = (0..self.layout.shape.len()).map(|dim| dim == self.dim).collect();
        let (extent, mut found) = (Extent { layout: values.layout.clone(), folded }, Vec::<View>::new());
        for _ in 0..count {
            let mut best = site.lowering.loops.fold(Fold::By(Combiner::FirstMaximum), &extent, |b, at| {
                let (value, place) = (values.read(b, at), b.position(at[self.dim].clone()));
                let value = comparable(b, value);
                let is_left = found.iter().fold(b.truth(true), |is_left, earlier| {
                    let earlier = earlier.read(b, at);
                    let earlier = b.cast(earlier, Ty::I64);
                    let is_other = b.binary(Unequal, earlier, place);
                    b.and(is_left, is_other)
                });
                let tys = [b.ty(value), Ty::I64];
                let none = Combiner::FirstMaximum.identity(b, &tys);
                vec![b.select(is_left, value, none[0]), b.select(is_left, place, none[1])]
            });
            found.push(best.remove(1));
        }
        let layout = site.result(1);
        site.lowering.loops.map(DType::I64, layout, |b, at| {
            (0..count).zip(&found).fold(b.integer(0), |chosen, (rank, place)| {
                let (is_reached, place) =
                    (b.not_negative(at[self.dim].clone().offset(-rank)), place.read(b, at));
                let place = b.cast(place, Ty::I64);
                b.select(is_reached, place, chosen)
            })
        })
    }

    /// For each place in the order, where its value was.
    fn sorted(&self, loops: &mut Loops, input: &View) -> View {
        let mut run = if self.length <= LONGEST_COUNTED { self.length } else { FIRST_RUN.into() };
        let mut places = self.counted(loops, input, run);
        let gathered = |loops: &mut Loops, of: &View, sources: &View| {
            loops.map(of.dtype, self.layout.clone(), |b, at| {
                let source = sources.read(b, at);
                self.read(b, of, at, source)
            })
        };
        let mut values = gathered(loops, input, &places);
        while run < self.length {
            let sources =
                loops.map(DType::I64, self.layout.clone(), |b, at| self.merged(b, &values, at, run));
            (values, places, run) =
                (gathered(loops, &values, &sources), gathered(loops, &places, &sources), 2 * run);
        }
        places
    }

    /// The same within each `run`.
    fn counted(&self, loops: &mut Loops, values: &View, run: Size) -> View {
        let ranks = self.summed_over_run(loops, run, |b, at, other| {
            let (own, rival) = (values.read(b, at), values.read(b, &self.with(at, other.clone())));
            let (is_before, is_after) = (self.precedes(b, rival, own), self.precedes(b, own, rival));
            let (is_earlier, may_tie) =
                (b.not_negative(at[self.dim].clone().plus(other, -1).offset(-1)), b.not(is_after));
            let wins_a_tie = b.and(is_earlier, may_tie);
            b.binary(Or, is_before, wins_a_tie)
        });
        self.summed_over_run(loops, run, |b, at, other| {
            let (rank, wanted) =
                (ranks.read(b, &self.with(at, other.clone())), b.position(at[self.dim].modulo(run)));
            let (is_it, place, zero) =
                (b.binary(Equal, rank, wanted), b.position(other.clone()), b.integer(0));
            b.select(is_it, place, zero)
        })
    }

    /// For each element, the sum of `term(at, other)` over the places of its run.
    fn summed_over_run(
        &self,
        loops: &mut Loops,
        run: Size,
        term: impl Fn(&mut Builder, &[Index], &Index) -> Id,
    ) -> View {
        let rank = self.layout.shape.len();
        let strides = self.layout.strides.iter().map(|stride| stride * run).chain([Size::ONE]).collect();
        let layout = Layout { shape: [&self.layout.shape[..], &[run]].concat(), strides, offset: Size::ZERO };
        let extent = Extent { layout, folded: (0..=rank).map(|dim| dim == rank).collect() };
        let mut sums = loops.fold(Fold::By(Combiner::Sum), &extent, |b, at| {
            let other = at[self.dim].divided(run).times(run).plus(&at[rank], 1);
            let (is_inside, zero) = (b.within(&other, self.length), b.integer(0));
            let whole = |b: &mut Builder| {
                let term = term(b, &at[..rank], &other);
                b.cast(term, Ty::I64)
            };
            vec![b.when(is_inside, whole, zero)]
        });
        View { layout: self.layout.clone(), ..sums.remove(0) }
    }

    /// Where the element at `at` comes from, once two neighbouring runs are one. A search finds how many of those
    /// before it are of the first run.
    fn merged(&self, b: &mut Builder, values: &View, at: &[Index], run: Size) -> Id {
        let before = b.position(at[self.dim].modulo(2 * run));
        let (first, end) = (b.position(at[self.dim].divided(2 * run).times(2 * run)), b.integer(self.length));
        let [second, third] = [run, 2 * run].map(|distance| {
            let start = b.with_number(Plus, first, distance.real());
            b.primitive(Primitive::Minimum, &[start, end])
        });
        // Whether the element at `own` of the first run comes before the one that would then be left of the second.
        let leads = |b: &mut Builder, own: Id, taken: f64| {
            let own_count = b.binary(Minus, own, first);
            let rest = b.binary(Minus, before, own_count);
            let rival = b.binary(Plus, second, rest);
            let rival = b.with_number(Minus, rival, taken);
            let (value, rival_value) = (self.read(b, values, at, own), self.read(b, values, at, rival));
            let (loses, is_alone) = (self.precedes(b, rival_value, value), b.binary(AtLeast, rival, third));
            let (holds, exists) = (b.not(loses), b.binary(Less, own, second));
            let (leads, has_room) = (b.binary(Or, holds, is_alone), b.binary(AtMost, second, rival));
            let is_possible = b.and(exists, has_room);
            (b.and(is_possible, leads), rival)
        };
        let mut next = first;
        for step in (0..=run.fixed().ilog2()).rev().map(|power| f64::from(power).exp2()) {
            let (last, further) = (b.with_number(Plus, next, step - 1.0), b.with_number(Plus, next, step));
            let is_taken = leads(b, last, 1.0).0;
            next = b.select(is_taken, further, next);
        }
        let (is_of_first, rival) = leads(b, next, 0.0);
        b.select(is_of_first, next, rival)
    }
}
