//! The running results of a thread's reductions.

use recanon_loops::Binary::{Equal, Minus, Over, Plus, Times};
use recanon_loops::{Combiner, Fold, Id, Math, Primitive, Reduction, Ty, mean_weight};
use recanon_schedule::{Domain, Fuser};
use recanon_tape::Size;

use super::batch::Batch;
use super::crew::{Crew, Registers};
use super::writer::Writer;

pub(super) struct Accumulator {
    fold: Fold,
    /// Whether it sums exponentials, less the greatest so far. That and the sum are then what is running.
    is_online: bool,
    /// What the members of the result are stored in.
    result: Ty,
    /// For moments: the mean, the sum of squared deviations, and the count.
    running: Registers,
    /// The whole of the thread's values, if they stay in registers.
    held: Option<Batch>,
}

/// `exp(value - most)`, but 0 if both are -inf, since a greater one may yet come.
fn power_below(b: &mut Fuser, value: Id, most: Id) -> Id {
    let (is_empty, zero) = (b.with_number(Equal, most, f64::NEG_INFINITY), b.number(most, 0.0));
    let shift = b.select(is_empty, zero, most);
    let shifted = b.binary(Minus, value, shift);
    b.math(Math::Exp, &[shifted])
}

impl Accumulator {
    pub(super) fn new(w: &mut Writer, reduction: &Reduction, is_online: bool, result: Ty) -> Accumulator {
        let (fold, tys) = (reduction.fold, reduction.body.tys());
        let start = match fold {
            _ if is_online => {
                [Combiner::Maximum, Combiner::Sum].map(|it| it.identity(&mut w.b, &tys)[0]).into()
            }
            Fold::By(combiner) => combiner.identity(&mut w.b, &tys),
            Fold::Moments => Combiner::Sum.identity(&mut w.b, &tys).repeat(3),
        };
        Accumulator { fold, is_online, result, running: Registers::new(w, &start), held: None }
    }

    pub(super) fn add_all(w: &mut Writer, all: &mut [Accumulator], batches: Vec<Batch>, is_whole: bool) {
        // All moments of a type have the same count, so they share its variable and its inverse.
        let mut counts = Vec::new();
        for (accumulator, batch) in all.iter_mut().zip(batches) {
            match accumulator.fold {
                _ if is_whole => accumulator.held = Some(batch),
                _ if accumulator.is_online => accumulator.add_exponentials(w, &batch),
                Fold::By(combiner) => {
                    let total = batch.folded(&mut w.b, combiner, &accumulator.running.tys());
                    let total = Vec::from_iter(total.into_iter().map(|member| w.value(member)));
                    accumulator.running.absorb(w, combiner, |member| total[member].clone());
                }
                Fold::Moments => {
                    let (ty, own) = accumulator.running.0[2];
                    let known = counts.iter().copied().find(|&(other, _, _)| other == ty);
                    let (_, variable, count) =
                        known.unwrap_or_else(|| *counts.push_mut((ty, own, w.snapshot(ty, own.into()))));
                    accumulator.running.0[2].1 = variable;
                    accumulator.add_moments(w, &batch, count);
                }
            }
        }
    }

    fn add_exponentials(&self, w: &mut Writer, batch: &Batch) {
        let (state, ty) = (self.running.get(w), self.running.0[0].0);
        let b = &mut w.b;
        let most = batch.folded(b, Combiner::Maximum, &[ty])[0];
        let most = b.primitive(Primitive::Maximum, &[state[0], most]);
        let (more, earlier) =
            (batch.sum(b, ty, |b, it| power_below(b, it, most)), power_below(b, state[0], most));
        let sum = b.math(Math::Fma, &[state[1], earlier, more]);
        self.running.set(w, &[most, sum]);
    }

    /// Welford's update for several values. They are measured from the mean so far, or at first from one of them.
    fn add_moments(&self, w: &mut Writer, batch: &Batch, before: Id) {
        let ty = w.b.ty(before);
        let [mean, squares] = [0, 1].map(|member| w.snapshot(ty, self.running.0[member].1.into()));
        let b = &mut w.b;
        let is_first = b.with_number(Equal, before, 0.0);
        let center = b.select(is_first, batch.sample(), mean);
        let added = batch.sum(b, ty, |b, value| b.number(value, 1.0));
        let more = batch.sum(b, ty, |b, value| b.squared_deviation(value, center));
        let (count, one) = (b.binary(Plus, before, added), b.number(before, 1.0));
        let share = b.binary(Over, one, count);
        let shift = batch.weighted(b, share, |b, value| b.binary(Minus, value, center));
        let deviations = b.binary(Times, shift, count);
        // Kept finite, so that squares that overflow give infinity and not NaN.
        let most = b.number(before, if ty == Ty::F64 { f64::MAX } else { f32::MAX.into() });
        let explained = b.binary(Times, deviations, shift);
        let explained = b.primitive(Primitive::Minimum, &[explained, most]);
        let unexplained = b.binary(Minus, more, explained);
        let updated = [b.binary(Plus, center, shift), b.binary(Plus, squares, unexplained), count];
        self.running.set(w, &updated);
    }

    /// The members of each result, known to every thread of `crew`. Moments take two exchanges: for the mean, and
    /// then for the deviations from it. So does a sum of exponentials.
    pub(super) fn finish_all(
        w: &mut Writer,
        all: &[Accumulator],
        crew: &Crew,
        domain: &Domain,
    ) -> Vec<Vec<Id>> {
        let states: Vec<Vec<Id>> = all.iter().map(|it| it.running.get(w)).collect();
        let shares =
            all.iter().zip(&states).flat_map(|(it, state)| it.share(&mut w.b, state, domain)).collect();
        let mut totals = crew.exchange(w, shares).into_iter();

        let (mut results, mut deviations) = (Vec::new(), Vec::new());
        for (it, state) in all.iter().zip(&states) {
            let mut members = totals.next().unwrap_or_default();
            if it.fold == Fold::Moments {
                let count = (domain.splits > 1).then(|| totals.next()).flatten().map(|count| count[0]);
                members = it.own_moments(&mut w.b, state, members[0], count, domain.columns).into();
                deviations.push((Combiner::Sum, vec![members[1]]));
            } else if it.is_online {
                // A row whose greatest is not finite has a sum of NaN.
                let (scale, spoilt) =
                    (power_below(&mut w.b, state[0], members[0]), w.b.binary(Minus, members[0], members[0]));
                deviations.push((Combiner::Sum, vec![w.b.math(Math::Fma, &[state[1], scale, spoilt])]));
            }
            results.push(members);
        }
        let mut squares = crew.exchange(w, deviations).into_iter().flatten();
        for (it, members) in all.iter().zip(&mut results) {
            if it.fold == Fold::Moments {
                members[1] = squares.next().unwrap_or(members[1]);
            } else if it.is_online {
                members[0] = squares.next().unwrap_or(members[0]);
            }
            for member in members {
                *member = w.b.cast(*member, it.result);
                w.value(*member);
            }
        }
        results
    }

    /// What the thread brings to the first exchange.
    fn share(&self, b: &mut Fuser, state: &[Id], domain: &Domain) -> Vec<(Combiner, Vec<Id>)> {
        let (weight, sum) = (mean_weight(domain.columns), |value| (Combiner::Sum, vec![value]));
        match (self.fold, &self.held) {
            _ if self.is_online => vec![(Combiner::Maximum, vec![state[0]])],
            (Fold::By(combiner), None) => vec![(combiner, state.to_vec())],
            (Fold::By(combiner), Some(batch)) => {
                let total = batch.folded(b, combiner, &self.running.tys());
                // A sum of negative zeros is positive.
                vec![(
                    combiner,
                    if combiner == Combiner::Sum { combiner.combine(b, state, &total) } else { total },
                )]
            }
            (Fold::Moments, Some(batch)) => {
                let weight = b.number(state[0], weight);
                let total = batch.weighted(b, weight, |_, value| value);
                vec![sum(b.binary(Plus, state[0], total))]
            }
            (Fold::Moments, None) => {
                let share = b.with_number(Times, state[2], weight);
                let total = sum(b.binary(Times, state[0], share));
                if domain.splits == 1 { vec![total] } else { vec![total, sum(state[2])] }
            }
        }
    }

    /// The crew's mean, the thread's squared deviations from it, and the crew's count, which is `columns` unless given.
    fn own_moments(
        &self,
        b: &mut Fuser,
        state: &[Id],
        total: Id,
        count: Option<Id>,
        columns: Size,
    ) -> [Id; 3] {
        let ([own_mean, squares, own_count], ty) = ([state[0], state[1], state[2]], b.ty(total));
        let one = b.number(total, 1.0);
        let divisor = match count {
            Some(count) => b.primitive(Primitive::Maximum, &[count, one]),
            None => b.constant(ty, columns),
        };
        let weight = b.number(total, mean_weight(columns));
        let mean = b.mean(total, divisor, weight, self.held.as_ref().map_or(own_mean, Batch::sample));
        let squares = match &self.held {
            Some(batch) => batch.sum(b, ty, |b, value| b.squared_deviation(value, mean)),
            None => {
                // Multiplied in this order, so that a thread without values adds exactly nothing.
                let apart = b.binary(Minus, own_mean, mean);
                let weighted = b.binary(Times, apart, own_count);
                b.math(Math::Fma, &[weighted, apart, squares])
            }
        };
        [mean, squares, count.unwrap_or(divisor)]
    }
}
