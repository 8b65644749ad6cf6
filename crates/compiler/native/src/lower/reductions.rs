//! The operators that reduce, in terms of [`Lowering::fold`](super::Lowering::fold).

use recanon_ir::{DType, Scalar};

use super::folding::Extent;
use super::site::{Made, Site};
use super::{Result, formulas};
use crate::builder::Builder;
use crate::index::{Index, flatten};
use crate::scalar::{Id, Ty};
use crate::tensor::{Fold, View};

/// The input, and what is folded of it. No dimensions mean all of them.
fn extent(site: &Site) -> Result<(View, Extent)> {
    let input = site.input()?;
    let rank = input.shape().len();
    let dims = if site.has("dim") { site.dims("dim", rank)? } else { Vec::new() };
    let means_all = dims.is_empty() && !(site.has("dim") && matches!(site.name(), "any" | "all"));
    let folded = (0..rank).map(|dim| means_all || dims.contains(&dim)).collect();
    Ok((input.clone(), Extent { layout: input.layout, folded }))
}

/// Defines a result from `body`, whose index has all of the input's dimensions.
fn define(
    site: &mut Site,
    which: usize,
    extent: &Extent,
    body: impl Fn(&mut Builder, &[Index]) -> Id + 'static,
) -> View {
    let folded = extent.folded.clone();
    site.define_result(which, move |b, at| {
        if at.len() == folded.len() {
            return body(b, at);
        }
        let mut kept = at.iter().cloned();
        let whole =
            folded.iter().map(|&is_folded| if is_folded { None } else { kept.next() }.unwrap_or_default());
        body(b, &whole.collect::<Vec<_>>())
    })
}

fn accumulator(dtype: DType) -> Ty {
    if dtype == DType::Bool { Ty::I32 } else { Ty::of(dtype) }
}

pub(super) fn total(site: &mut Site) -> Made {
    let (input, extent) = extent(site)?;
    let (fold, dtype) = match site.name() {
        "all" => (Fold::Minimum, DType::Bool),
        "any" => (Fold::Maximum, DType::Bool),
        "prod" => (Fold::Product, site.dtype()),
        _ => (Fold::Sum, site.dtype()),
    };
    let (is_mean, is_any, count) = (site.name() == "mean", site.name() == "any", extent.columns() as f64);
    let total = site.lowering.fold(&extent, fold, accumulator(dtype), move |b, at| {
        let value = input.read(b, at);
        b.convert(value, dtype)
    });
    Ok(vec![define(site, 0, &extent, move |b, at| {
        let total = total.read(b, at);
        match () {
            () if is_mean => b.with_number("/", total, count),
            () if is_any => b.with_number(">", total, 0.0),
            () => b.convert(total, dtype),
        }
    })])
}

pub(super) fn extreme(site: &mut Site) -> Made {
    let (input, extent) = extent(site)?;
    let (fold, source) =
        (if site.name().ends_with("max") { Fold::Maximum } else { Fold::Minimum }, input.clone());
    let best = site.lowering.fold(&extent, fold, accumulator(input.dtype), move |b, at| source.read(b, at));
    let (has_values, has_places) =
        (!site.name().starts_with("arg"), site.name().starts_with("arg") || site.result_count() == 2);
    if !has_places {
        return Ok(vec![define(site, 0, &extent, move |b, at| best.read(b, at))]);
    }
    // The value is that at the place, so of two zeros the first. A GPU folds in no order, so the place carries the sign.
    let carries_sign = has_values && input.dtype.is_float() && site.is_cuda();
    let (dims, peak) =
        (Vec::from_iter((0..extent.folded.len()).filter(|&dim| extent.folded[dim])), best.clone());
    // The first of the best; NaN beats everything.
    let first = site.lowering.fold(&extent, Fold::Minimum, Ty::I64, move |b, at| {
        let (value, best) = (input.read(b, at), peak.read(b, at));
        let value = b.cast(value, accumulator(input.dtype));
        let (is_equal, is_nan) = (b.infix("==", value, best), b.infix("!=", value, value));
        let (within, sizes): (Vec<_>, Vec<_>) =
            dims.iter().map(|&dim| (at[dim].clone(), input.shape()[dim])).unzip();
        let mut place = b.position(flatten(&within, &sizes).times(1 + i64::from(carries_sign)));
        if carries_sign {
            let is_negative = formulas::signbit(b, &[value]);
            let sign = b.cast(is_negative, Ty::I64);
            place = b.infix("|", place, sign);
        }
        let (is_best, never) = (b.infix("|", is_equal, is_nan), b.integer(i64::MAX));
        b.select(is_best, place, never)
    });
    let (mut results, signs) = (Vec::new(), first.clone());
    if has_values {
        results.push(define(site, 0, &extent, move |b, at| {
            let best = best.read(b, at);
            if !carries_sign {
                return best;
            }
            let (first, sides) = (signs.read(b, at), [-1.0, 1.0].map(|side| b.number(best, side)));
            let sign = b.with_number("&", first, 1.0);
            let is_negative = b.cast(sign, Ty::Bool);
            let side = b.select(is_negative, sides[0], sides[1]);
            b.math("copysign", &[best, side])
        }));
    }
    results.push(define(site, results.len(), &extent, move |b, at| {
        let first = first.read(b, at);
        if carries_sign { b.with_number(">>", first, 1.0) } else { first }
    }));
    Ok(results)
}

pub(super) fn variance(site: &mut Site) -> Made {
    let (input, extent) = extent(site)?;
    let correction = if site.has("correction") { site.number("correction")? } else { Scalar::Int(1) };
    let freedom = (extent.columns() as f64 - correction.as_f64()).max(0.0);
    let (mean, squares) = site.lowering.moments(&extent, input);
    let mut results = vec![define(site, 0, &extent, move |b, at| {
        let squares = squares.read(b, at);
        b.with_number("/", squares, freedom)
    })];
    if site.result_count() == 2 {
        results.push(define(site, 1, &extent, move |b, at| mean.read(b, at)));
    }
    Ok(results)
}

pub(super) fn softmax(site: &mut Site) -> Made {
    let (input, extent) = extent(site)?;
    let (ty, source) = (Ty::of(input.dtype), input.clone());
    if !ty.is_float() {
        return super::unsupported("a tensor of integers");
    }
    let peak = site.lowering.fold(&extent, Fold::Maximum, ty, move |b, at| source.read(b, at));
    let of_row = peak.clone();
    let shifted = site.lowering.map(ty.dtype(), input.layout.dense(), move |b, at| {
        let (value, peak) = (input.read(b, at), of_row.read(b, at));
        b.infix("-", value, peak)
    });
    let power = |shifted: View| {
        move |b: &mut Builder, at: &[Index]| {
            let shifted = shifted.read(b, at);
            b.math("exp", &[shifted])
        }
    };
    let total = site.lowering.fold(&extent, Fold::Sum, ty, power(shifted.clone()));
    match site.name() {
        "_softmax" => {
            let power = power(shifted);
            site.define(move |b, at| {
                let (power, total) = (power(b, at), total.read(b, at));
                b.infix("/", power, total)
            })
        }
        "_log_softmax" => site.define(move |b, at| {
            let (shifted, total) = (shifted.read(b, at), total.read(b, at));
            let logarithm = b.math("log", &[total]);
            b.infix("-", shifted, logarithm)
        }),
        _ => Ok([(0, peak), (1, total)]
            .map(|(which, view)| site.define_result(which, move |b, at| view.read(b, at)))
            .into()),
    }
}
