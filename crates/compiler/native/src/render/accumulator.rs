//! Folds values: first within a thread, then among the threads that share a row.

use recanon_ir::{DType, Scalar};

use super::type_name;
use super::writer::Writer;
use crate::domain::Domain;
use crate::geometry::WARP;
use crate::scalar::{Id, Ty, mean_weight};
use crate::tensor::Fold;

/// Up to so many warps, each thread reads what all of them found.
const FEW_WARPS: i64 = 8;

/// Runs of values, each with whether it counts. The first run always counts in a loop.
pub(super) type Batch = Vec<(Vec<Id>, Id)>;

pub(super) struct Accumulator {
    fold: Fold,
    result: Ty,
    ty: Ty,
    /// The running result. For moments: the mean, the sum of squared deviations, and the count.
    variables: Vec<String>,
    /// The whole of the thread's values, if they stay in registers.
    held: Option<Batch>,
}

/// The threads of a block that share a row.
pub(super) struct Crew {
    pub(super) size: i64,
    /// The distance between them.
    pub(super) stride: i64,
}

fn declare(w: &mut Writer, ty: Ty, value: Id) -> String {
    let (name, value) = (w.fresh("a"), w.value(value));
    w.line(&format!("{} {name} = {value};", type_name(ty)));
    name
}

fn assign(w: &mut Writer, variable: &str, value: Id) {
    let value = w.value(value);
    w.line(&format!("{variable} = {value};"));
}

/// `variable` folded with the value of `text`.
fn absorb(w: &mut Writer, fold: Fold, ty: Ty, variable: &str, text: &str) {
    let (own, other) = (w.snapshot(ty, variable), w.snapshot(ty, text));
    let both = w.b.combine(fold, own, other);
    assign(w, variable, both);
}

/// Folds `term` of each value that counts, pairwise.
fn folded(w: &mut Writer, fold: Fold, ty: Ty, batch: &Batch, term: impl Fn(&mut Writer, Id) -> Id) -> Id {
    let identity = w.b.constant(ty, fold.identity(ty));
    let pairwise = |w: &mut Writer, mut values: Vec<Id>| {
        while values.len() > 1 {
            values = values
                .chunks(2)
                .map(|pair| pair.get(1).map_or(pair[0], |&it| w.b.combine(fold, pair[0], it)))
                .collect();
        }
        values.pop().unwrap_or(identity)
    };
    let of_run = |(values, counts): &(Vec<Id>, Id)| {
        let terms = values.iter().map(|&value| w.b.cast(value, ty)).collect::<Vec<_>>();
        let terms = terms.into_iter().map(|value| term(w, value)).collect();
        let total = pairwise(w, terms);
        w.b.select(*counts, total, identity)
    };
    let runs = batch.iter().map(of_run).collect();
    pairwise(w, runs)
}

/// The sum of `term` of each value that counts, times `weight`.
fn weighted(w: &mut Writer, batch: &Batch, weight: Id, term: impl Fn(&mut Writer, Id) -> Id) -> Id {
    let of_run = |(values, counts): &(Vec<Id>, Id)| {
        let terms: Vec<Id> = values.iter().map(|&value| term(w, value)).collect();
        (vec![w.b.weighted_sum(&terms, weight)], *counts)
    };
    let runs = batch.iter().map(of_run).collect();
    folded(w, Fold::Sum, w.b.ty(weight), &runs, |_, total| total)
}

impl Accumulator {
    pub(super) fn new(w: &mut Writer, fold: Fold, dtype: DType) -> Accumulator {
        // One thread of a CPU adds up a whole row.
        let is_long_sum = !w.kernel.is_cuda() && dtype.is_float() && fold == Fold::Sum;
        let ty = if is_long_sum { Ty::F64 } else { Ty::of(dtype) };
        let start = w.b.constant(ty, fold.identity(ty));
        let variables =
            (0..if fold == Fold::Moments { 3 } else { 1 }).map(|_| declare(w, ty, start)).collect();
        Accumulator { fold, result: Ty::of(dtype), ty, variables, held: None }
    }

    pub(super) fn add_all(w: &mut Writer, all: &mut [&mut Accumulator], batches: Vec<Batch>, is_whole: bool) {
        // All have the same count, so they share its inverse.
        let mut counts: Vec<(Ty, Id, String)> = Vec::new();
        for (accumulator, batch) in all.iter_mut().zip(batches) {
            let (fold, ty) = (accumulator.fold, accumulator.ty);
            if is_whole {
                accumulator.held = Some(batch);
            } else if fold == Fold::Moments {
                if !counts.iter().any(|it| it.0 == ty) {
                    counts.push((
                        ty,
                        w.snapshot(ty, &accumulator.variables[2]),
                        accumulator.variables[2].clone(),
                    ));
                }
                for (_, count, variable) in counts.iter().filter(|it| it.0 == ty) {
                    accumulator.variables[2].clone_from(variable);
                    accumulator.add_moments(w, &batch, *count);
                }
            } else {
                let total = folded(w, fold, ty, &batch, |_, value| value);
                let total = w.value(total);
                absorb(w, fold, ty, &accumulator.variables[0], &total);
            }
        }
    }

    /// Welford's update for several values. They are measured from the mean so far, or at first from one of them.
    fn add_moments(&self, w: &mut Writer, batch: &Batch, before: Id) {
        let [mean, squares] = [0, 1].map(|part| w.snapshot(self.ty, &self.variables[part]));
        let is_first = w.b.with_number("==", before, 0.0);
        let center = w.b.select(is_first, batch[0].0[0], mean);
        let added = folded(w, Fold::Sum, self.ty, batch, |w, value| w.b.number(value, 1.0));
        let more = folded(w, Fold::Sum, self.ty, batch, |w, value| w.b.squared_deviation(value, center));
        let (count, one) = (w.b.infix("+", before, added), w.b.number(before, 1.0));
        let share = w.b.infix("/", one, count);
        let shift = weighted(w, batch, share, |w, value| w.b.infix("-", value, center));
        let deviations = w.b.infix("*", shift, count);
        // Kept finite, so that squares that overflow give infinity and not NaN.
        let most = w.b.number(before, if self.ty == Ty::F64 { f64::MAX } else { f32::MAX.into() });
        let explained = w.b.infix("*", deviations, shift);
        let explained = w.b.helper("minimum", &[explained, most]);
        let unexplained = w.b.infix("-", more, explained);
        let updated = [w.b.infix("+", center, shift), w.b.infix("+", squares, unexplained), count];
        self.variables.iter().zip(updated).for_each(|(variable, value)| assign(w, variable, value));
    }
}

impl Crew {
    /// The parts of each result, known to every thread.
    pub(super) fn finish(&self, w: &mut Writer, all: &[Accumulator], domain: &Domain) -> Vec<Vec<Id>> {
        let (columns, weight) = ((domain.splits == 1).then_some(domain.columns), mean_weight(domain.columns));
        let states: Vec<Vec<Id>> =
            all.iter().map(|it| it.variables.iter().map(|name| w.snapshot(it.ty, name)).collect()).collect();
        let first = all.iter().zip(&states).flat_map(|(it, state)| match (&it.held, &state[..]) {
            (Some(batch), &[zero, _, _]) => {
                let weight = w.b.number(zero, weight);
                let total = weighted(w, batch, weight, |_, value| value);
                vec![(it.fold, w.b.infix("+", zero, total))]
            }
            (Some(batch), _) => {
                let total = folded(w, it.fold, it.ty, batch, |_, value| value);
                // A sum of negative zeros is positive.
                vec![(it.fold, if it.fold == Fold::Sum { w.b.infix("+", state[0], total) } else { total })]
            }
            (None, &[mean, _, count]) => {
                let share = w.b.with_number("*", count, weight);
                let total = (it.fold, w.b.infix("*", mean, share));
                if columns.is_some() { vec![total] } else { vec![total, (it.fold, count)] }
            }
            (None, _) => vec![(it.fold, state[0])],
        });
        let first: Vec<_> = first.collect();
        let mut totals = self.exchange(w, &first).into_iter();

        let (mut results, mut second) = (Vec::new(), Vec::new());
        for (it, state) in all.iter().zip(&states) {
            let mut parts = Vec::from_iter(totals.next());
            if let (&[total], &[own_mean, squares, own_count]) = (&parts[..], &state[..]) {
                let known = columns.map(|columns| w.b.constant(it.ty, Scalar::Int(columns)));
                let (count, one) =
                    (known.or_else(|| totals.next()).unwrap_or(own_count), w.b.number(total, 1.0));
                let divisor = known.unwrap_or_else(|| w.b.helper("maximum", &[count, one]));
                let sample = it.held.as_ref().map_or(own_mean, |batch| batch[0].0[0]);
                let weight = w.b.number(total, weight);
                let mean = w.b.mean(total, divisor, weight, sample);
                let squares = match &it.held {
                    Some(batch) => {
                        folded(w, Fold::Sum, it.ty, batch, |w, value| w.b.squared_deviation(value, mean))
                    }
                    None => {
                        // Multiplied in this order, so that a thread without values adds exactly nothing.
                        let apart = w.b.infix("-", own_mean, mean);
                        let weighted = w.b.infix("*", apart, own_count);
                        w.b.math("fma", &[weighted, apart, squares])
                    }
                };
                second.push((Fold::Sum, squares));
                parts = vec![mean, squares, count];
            }
            results.push(parts);
        }
        let squares = self.exchange(w, &second);
        results
            .iter_mut()
            .filter_map(|parts| parts.get_mut(1))
            .zip(squares)
            .for_each(|(own, all)| *own = all);
        for (it, parts) in all.iter().zip(&mut results) {
            for part in parts {
                *part = w.b.cast(*part, it.result);
                w.value(*part);
            }
        }
        results
    }

    /// Each value folded over the crew.
    fn exchange(&self, w: &mut Writer, values: &[(Fold, Id)]) -> Vec<Id> {
        if self.size == 1 || values.is_empty() {
            return values.iter().map(|it| it.1).collect();
        }
        let mut distinct = indexmap::IndexMap::new();
        for &(fold, value) in values {
            let ty = w.b.ty(value);
            distinct.entry((fold, value)).or_insert_with(|| (fold, ty, declare(w, ty, value)));
        }
        let Crew { size, stride } = *self;
        let shuffle = |w: &mut Writer, end: i64| {
            if stride < end {
                w.block(&format!("UNROLL for (int apart = {stride}; apart < {end}; apart *= 2)"), |w| {
                    for (fold, ty, name) in distinct.values() {
                        absorb(w, *fold, *ty, name, &format!("__shfl_xor_sync(0xffffffffu, {name}, apart)"));
                    }
                });
            }
        };
        shuffle(w, WARP.min(size * stride));
        let warps = size * stride / WARP;
        if warps > 1 {
            let places = warps * stride;
            for (_, ty, name) in distinct.values() {
                w.line(&format!("__shared__ {} {name}_of_warp[{places}];", type_name(*ty)));
                let place = format!("threadIdx.x / 32 * {stride} + threadIdx.x % 32");
                w.line(&format!("if (threadIdx.x % 32 < {stride}) {name}_of_warp[{place}] = {name};"));
            }
            w.line("__syncthreads();");
            for (fold, ty, name) in distinct.values() {
                let identity = w.b.constant(*ty, fold.identity(*ty));
                assign(w, name, identity);
            }
            let readers = if warps <= FEW_WARPS { stride } else { WARP };
            w.block(&format!("UNROLL for (u32 row = 0; row < {places}; row += {readers})"), |w| {
                w.line(&format!("const u32 place = row + threadIdx.x % {readers};"));
                w.block(&format!("if (place < {places})"), |w| {
                    distinct.values().for_each(|(fold, ty, name)| {
                        absorb(w, *fold, *ty, name, &format!("{name}_of_warp[place]"))
                    });
                });
            });
            shuffle(w, readers);
        }
        let known: Vec<Id> = distinct.values().map(|(_, ty, name)| w.snapshot(*ty, name)).collect();
        values.iter().filter_map(|key| Some(known[distinct.get_index_of(key)?])).collect()
    }
}
