//! Fits reductions and scans to the device, from loops to loops. A short reduction is unrolled, one with too few
//! rows takes two steps, and such a scan three.

use std::collections::{BTreeMap, BTreeSet};

use recanon_ir::DType;
use recanon_loops::Binary::Times;
use recanon_loops::{
    Body, Builder, Combiner, Extent, Fold, Id, Index, Loops, Math, Recipe, Reduction, Tensor, TensorId, View,
    mean_weight,
};
use recanon_tape::Size;

use crate::domain::Domain;
use crate::geometry::Machine;
use crate::segments::{read_tuple, segmented};

const MOST_UNROLLED: i64 = 8;
const SUM: Fold = Fold::By(Combiner::Sum);

pub(crate) struct Split {
    pub(crate) loops: Loops,
    /// The partial sums that are meant for a nest which folds the other way, each with its reduction's number.
    pub(crate) crossings: BTreeMap<TensorId, usize>,
}

/// `loners` are not to cross, by their numbers among the reductions.
pub(crate) fn split(loops: &Loops, machine: &Machine, loners: &BTreeSet<usize>) -> Split {
    let domain = |it: &Tensor| if let Recipe::Reduce(it) = &it.recipe { Some(Domain::new(it)) } else { None };
    let hosts = Vec::from_iter(loops.tensors.iter().filter_map(domain).filter(|it| machine.splits(it) == 1));
    let (mut crossings, mut number) = (BTreeMap::new(), 0);
    let loops = loops.with_tuples_replaced(|new, tensor| match (&tensor.recipe, tensor.as_scan()) {
        // A CPU finds a row in its cache again, and Welford's steps are not worth their divisions.
        (Recipe::Reduce(Reduction { fold: Fold::Moments, extent, body, .. }), _) if machine.is_cpu() => {
            let splits = machine.splits(&Domain::of(extent));
            moments_from_sums(new, extent, body, |loops, body| {
                reduce(
                    loops,
                    &Reduction { fold: SUM, extent: extent.clone(), splits: Size::ONE, body },
                    tensor.dtype,
                    splits,
                )
            })
        }
        (Recipe::Reduce(reduction), _) => {
            let (own, is_plain_sum) =
                (Domain::new(reduction), (reduction.fold, tensor.dtype) == (SUM, DType::F32));
            number += 1;
            if machine.seeks_needles(&own)
                && let Some(sum) = new.sum_with_a_needle(reduction, tensor.dtype)
            {
                return vec![sum];
            }
            let may_cross = is_plain_sum && !loners.contains(&number) && machine.splits(&own) > 1;
            let walkers = own
                .crossed()
                .filter(|it| may_cross && hosts.contains(it))
                .and_then(|it| machine.walkers(&it));
            crossings.extend(walkers.map(|_| (new.tensors.len(), number)));
            let splits = if machine.prefers_clusters(&own) { Size::ONE } else { machine.splits(&own) };
            reduce(new, reduction, tensor.dtype, walkers.unwrap_or(splits))
        }
        (_, Some((scan, extent))) => segmented(new, scan, &extent, machine),
        _ => Vec::new(),
    });
    Split { loops, crossings }
}

fn reduce(loops: &mut Loops, reduction: &Reduction, dtype: DType, splits: Size) -> Vec<View> {
    let Reduction { fold, extent, body, .. } = reduction;
    if extent.columns() <= MOST_UNROLLED || extent.layout.count() == 0 {
        return match *fold {
            Fold::By(combiner) => unrolled(loops, combiner, extent, dtype, body),
            Fold::Moments => moments_from_sums(loops, extent, body, |loops, terms| {
                unrolled(loops, Combiner::Sum, extent, dtype, &terms)
            }),
        };
    }
    let partial = loops.reduce(Reduction { splits, ..reduction.clone() });
    if splits == 1 {
        return partial;
    }
    let layout = partial[0].layout.clone();
    let of_splits = Extent { folded: (0..layout.shape.len()).map(|axis| axis == 0).collect(), layout };
    match (fold, &partial[..]) {
        (Fold::Moments, [means, squares, counts]) => {
            joined_moments(loops, &of_splits, extent.columns(), [means, squares, counts])
        }
        _ => loops.fold(*fold, &of_splits, |b, at| read_tuple(b, &partial, &body.tys(), at)),
    }
}

fn unrolled(loops: &mut Loops, combiner: Combiner, extent: &Extent, dtype: DType, body: &Body) -> Vec<View> {
    let tys = body.tys();
    let whole = |b: &mut Builder, at: &[Index]| {
        // Zero comes first, since a sum of negative zeros is positive.
        let mut total = (combiner == Combiner::Sum && tys[0].is_float()).then(|| combiner.identity(b, &tys));
        for column in 0..extent.columns().fixed() {
            let tuple = body.apply(b, &extent.column(at, &column.into())).values;
            total = Some(total.map(|total| combiner.combine(b, &total, &tuple)).unwrap_or(tuple));
        }
        total.unwrap_or_else(|| combiner.identity(b, &tys))
    };
    (0..tys.len()).map(|member| loops.map(dtype, extent.kept(), |b, at| whole(b, at)[member])).collect()
}

/// The mean of `count` values, from their weighted `total` and a `sample` of them.
fn mean(
    loops: &mut Loops,
    total: &View,
    count: Size,
    sample: impl FnOnce(&mut Builder, &[Index]) -> Id,
) -> View {
    loops.map(total.dtype, total.layout.clone(), |b, at| {
        let (total, sample) = (total.read(b, at), sample(b, at));
        let (count, weight) = (b.number(total, count.real()), b.number(total, mean_weight(count)));
        b.mean(total, count, weight, sample)
    })
}

fn moments_from_sums(
    loops: &mut Loops,
    extent: &Extent,
    body: &Body,
    sum: impl Fn(&mut Loops, Body) -> Vec<View>,
) -> Vec<View> {
    let value = |b: &mut Builder, at: &[Index]| body.apply(b, at).values[0];
    let sum = |loops: &mut Loops, term: &dyn Fn(&mut Builder, &[Index]) -> Id| {
        sum(loops, Builder::body(&extent.layout.shape, |b, at| vec![term(b, at)])).remove(0)
    };
    let total = sum(loops, &|b, at| {
        let value = value(b, at);
        b.with_number(Times, value, mean_weight(extent.columns()))
    });
    // A total of splits has an axis for them in front.
    let sample = |b: &mut Builder, at: &[Index]| value(b, &at[at.len() - extent.folded.len()..]);
    let mean = mean(loops, &total, extent.columns(), sample);
    let squares = sum(loops, &|b, at| {
        let (value, mean) = (value(b, at), mean.read(b, at));
        b.squared_deviation(value, mean)
    });
    vec![mean, squares]
}

/// The moments of `count` values, from those of each split.
fn joined_moments(loops: &mut Loops, of_splits: &Extent, count: Size, partial: [&View; 3]) -> Vec<View> {
    let [means, squares, counts] = partial;
    let total = loops.fold(SUM, of_splits, |b, at| {
        let (mean, own_count) = (means.read(b, at), counts.read(b, at));
        let share = b.with_number(Times, own_count, mean_weight(count));
        vec![b.binary(Times, mean, share)]
    });
    let mean = mean(loops, &total[0], count, |b, at| means.read(b, at));
    let mut squares = loops.fold(SUM, of_splits, |b, at| {
        let [own, mean, count, within] = [means, &mean, counts, squares].map(|it| it.read(b, at));
        let between = b.squared_deviation(own, mean);
        vec![b.math(Math::Fma, &[between, count, within])]
    });
    vec![mean, squares.remove(0)]
}
