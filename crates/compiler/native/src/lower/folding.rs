//! Makes a reduction: unrolled if it is short, and in two steps if there are too few rows to fill the device.

use std::rc::Rc;

use super::Lowering;
use crate::builder::Builder;
use crate::domain::Domain;
use crate::index::{Index, flatten, unflatten};
use crate::layout::Layout;
use crate::scalar::{Id, Ty, mean_weight};
use crate::tensor::{Body, Fold, Recipe, Reduction, View};

const MOST_UNROLLED: i64 = 8;

/// The indices that a reduction visits.
pub(super) struct Extent {
    /// Its strides say in which order.
    pub(super) layout: Layout,
    pub(super) folded: Vec<bool>,
}

impl Extent {
    fn order(&self, folded: bool) -> Vec<usize> {
        self.layout.order().into_iter().filter(|&dim| self.folded[dim] == folded).collect()
    }

    pub(super) fn columns(&self) -> i64 {
        self.layout
            .shape
            .iter()
            .zip(&self.folded)
            .filter(|(_, folded)| **folded)
            .map(|(size, _)| size)
            .product()
    }

    /// The result's, in which folded dimensions have size 1.
    fn kept(&self) -> Layout {
        let sizes =
            self.layout.shape.iter().zip(&self.folded).map(|(&size, &folded)| if folded { 1 } else { size });
        Layout { shape: sizes.collect(), ..self.layout.clone() }.dense()
    }

    fn is_unrolled(&self) -> bool {
        self.columns() <= MOST_UNROLLED || self.layout.count() == 0
    }
}

/// A view of a vector of rows, with the shape `kept`.
fn by_row(rows: View, kept: Layout) -> View {
    let at = [kept.address(&Index::variables(&kept.shape))];
    View { map: rows.map.iter().map(|index| index.at(&at)).collect(), layout: kept, ..rows }
}

impl Lowering<'_> {
    /// Folds what `body` gives, cast to `ty`. Folded dimensions stay, with size 1.
    pub(super) fn fold(
        &mut self,
        extent: &Extent,
        fold: Fold,
        ty: Ty,
        body: impl Fn(&mut Builder, &[Index]) -> Id + 'static,
    ) -> View {
        let body: Body = Rc::new(move |b, at| {
            let value = body(b, at);
            b.cast(value, ty)
        });
        if extent.is_unrolled() {
            return self.unrolled(extent, fold, ty, body);
        }
        let partial = self.reduction(extent, fold, ty, body, true).remove(0);
        by_row(self.finish(partial.clone(), fold, move |b, at| partial.read(b, at)), extent.kept())
    }

    /// The mean, and the sum of the squared deviations from it.
    pub(super) fn moments(&mut self, extent: &Extent, input: View) -> (View, View) {
        // As in eager, whose squares therefore overflow only on a GPU.
        let ty = if self.is_cuda() { Ty::of(input.dtype) } else { Ty::F64 };
        let (count, weight) = (extent.columns() as f64, mean_weight(extent.columns()));
        // `samples` has one of the values at the same index as their weighted `total`.
        let mean_of = |lowering: &mut Self, total: View, samples: View| {
            lowering.map(total.dtype, total.layout.clone(), move |b, at| {
                let (total, sample) = (total.read(b, at), samples.read(b, at));
                let (count, weight, sample) =
                    (b.number(total, count), b.number(total, weight), b.cast(sample, ty));
                b.mean(total, count, weight, sample)
            })
        };
        let source = input.clone();
        let value: Body = Rc::new(move |b, at| {
            let value = source.read(b, at);
            b.cast(value, ty)
        });
        if extent.is_unrolled() {
            let term = value.clone();
            let total = self.fold(extent, Fold::Sum, ty, move |b, at| {
                let value = term(b, at);
                b.with_number("*", value, weight)
            });
            let mean = mean_of(self, total, input);
            let center = mean.clone();
            let squares = self.fold(extent, Fold::Sum, ty, move |b, at| {
                let (value, mean) = (value(b, at), center.read(b, at));
                b.squared_deviation(value, mean)
            });
            return (mean, squares);
        }
        let parts = self.reduction(extent, Fold::Moments, ty, value, true);
        let (mean, squares) = match <[View; 3]>::try_from(parts) {
            Err(parts) => (only_split(&parts[0]), only_split(&parts[1])),
            Ok([means, squares, counts]) => {
                let (weighted, weights) = (means.clone(), counts.clone());
                let total = self.finish(means.clone(), Fold::Sum, move |b, at| {
                    let (mean, count) = (weighted.read(b, at), weights.read(b, at));
                    let share = b.with_number("*", count, weight);
                    b.infix("*", mean, share)
                });
                let mean = mean_of(self, total, means.clone());
                let center = mean.clone();
                let squares = self.finish(means.clone(), Fold::Sum, move |b, at| {
                    let [own, mean, count, within] =
                        [&means, &center, &counts, &squares].map(|it| it.read(b, at));
                    let between = b.squared_deviation(own, mean);
                    b.math("fma", &[between, count, within])
                });
                (mean, squares)
            }
        };
        (by_row(mean, extent.kept()), by_row(squares, extent.kept()))
    }

    fn unrolled(&mut self, extent: &Extent, fold: Fold, ty: Ty, body: Body) -> View {
        let (shape, order, folded) = (extent.layout.shape.clone(), extent.order(true), extent.folded.clone());
        let count = extent.columns().min(extent.layout.count());
        self.map(ty.dtype(), extent.kept(), move |b, at| {
            // Zero comes first, since a sum of negative zeros is positive.
            let mut total = (fold == Fold::Sum && ty.is_float()).then(|| b.constant(ty, fold.identity(ty)));
            for column in 0..count {
                let mut whole = unflatten(&column.into(), &shape, &order);
                (0..at.len()).filter(|&dim| !folded[dim]).for_each(|dim| whole[dim] = at[dim].clone());
                let value = body(b, &whole);
                total = Some(total.map_or(value, |total| b.combine(fold, total, value)));
            }
            total.unwrap_or_else(|| b.constant(ty, fold.identity(ty)))
        })
    }

    /// Each part of the result, with the shape `[splits, rows]`.
    fn reduction(&mut self, extent: &Extent, fold: Fold, ty: Ty, body: Body, may_split: bool) -> Vec<View> {
        let shape = extent.layout.shape.clone();
        let mut domain =
            Domain::new(extent.layout.order().into_iter().map(|dim| (shape[dim], extent.folded[dim])));
        if may_split {
            domain.splits = self.machine.splits(&domain);
        }
        let (splits, rows, orders) = (domain.splits, domain.rows, [false, true].map(|it| extent.order(it)));
        let body: Body = Rc::new(move |b, at| {
            let [of_row, of_column] = [0, 1].map(|side| unflatten(&at[side], &shape, &orders[side]));
            body(
                b,
                &of_row
                    .into_iter()
                    .zip(&of_column)
                    .map(|(row, column)| row.plus(column, 1))
                    .collect::<Vec<_>>(),
            )
        });
        let parts = if fold == Fold::Moments { 2 + i64::from(splits > 1) } else { 1 };
        let recipe = Recipe::Reduce(Reduction { fold, domain, body });
        let whole = self.add(ty.dtype(), Layout::contiguous(&[parts, splits, rows]), recipe);
        let part = |part: i64| {
            let map = std::iter::once(part.into()).chain(Index::variables(&[splits, rows])).collect();
            View { map, layout: Layout::contiguous(&[splits, rows]), ..whole.clone() }
        };
        (0..parts).map(part).collect()
    }

    /// Folds `body` over the splits of `partial`, to a vector of rows.
    fn finish(
        &mut self,
        partial: View,
        fold: Fold,
        body: impl Fn(&mut Builder, &[Index]) -> Id + 'static,
    ) -> View {
        if partial.shape()[0] == 1 {
            return only_split(&partial);
        }
        let extent = Extent { layout: partial.layout, folded: vec![true, false] };
        only_split(&self.reduction(&extent, fold, Ty::of(partial.dtype), Rc::new(body), false)[0])
    }
}

fn only_split(part: &View) -> View {
    let rows = &part.shape()[1..];
    let at = [0.into(), flatten(&Index::variables(rows), rows)];
    View {
        map: part.map.iter().map(|index| index.at(&at)).collect(),
        layout: Layout::contiguous(rows),
        ..part.clone()
    }
}
