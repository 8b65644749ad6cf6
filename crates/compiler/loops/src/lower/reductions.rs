//! The operators that reduce or scan.

use recanon_ir::operator::{Reduction, Scan};
use recanon_ir::{DType, Scalar};

use super::bits::held;
use super::complex;
use super::lowering::{Result, unsupported};
use super::site::{Made, Site};
use crate::builder::Builder;
use crate::combiner::Combiner;
use crate::extent::Extent;
use crate::id::Id;
use crate::index::{Index, flatten};
use crate::scalar::Binary::{Greater, Minus, Over};
use crate::scalar::{Math, Ty};
use crate::tensor::{Fold, View};

/// The input, and what is folded of it. No dimensions mean all of them.
fn extent(site: &mut Site) -> Result<(View, Extent)> {
    let input = site.input()?;
    let rank = input.shape().len();
    let dims = if site.has("dim") { site.dims("dim", rank)? } else { Vec::new() };
    let means_all =
        dims.is_empty() && !(site.has("dim") && (site.is(Reduction::Any) || site.is(Reduction::All)));
    let folded = (0..rank).map(|dim| means_all || dims.contains(&dim)).collect();
    Ok((input.clone(), Extent { layout: input.layout, folded }))
}

/// Defines a result from `body`, whose index has all of the input's dimensions.
fn define(
    site: &mut Site,
    which: usize,
    extent: &Extent,
    body: impl FnOnce(&mut Builder, &[Index]) -> Id,
) -> View {
    site.define_result(which, |b, at| {
        if at.len() == extent.folded.len() {
            return body(b, at);
        }
        let mut kept = at.iter().cloned();
        let whole = extent
            .folded
            .iter()
            .map(|&is_folded| if is_folded { None } else { kept.next() }.unwrap_or_default());
        body(b, &whole.collect::<Vec<_>>())
    })
}

fn accumulator(dtype: DType) -> Ty {
    if dtype == DType::Bool { Ty::I32 } else { Ty::of(dtype) }
}

/// An element of `input`, converted to `dtype` and then cast to `ty`.
fn term(b: &mut Builder, input: &View, at: &[Index], dtype: DType, ty: Ty) -> Id {
    let value = input.read(b, at);
    let value = b.convert(value, dtype);
    b.cast(value, ty)
}

pub(super) fn total(site: &mut Site) -> Made {
    let (input, extent) = extent(site)?;
    let (is_mean, is_any) = (site.is(Reduction::Mean), site.is(Reduction::Any));
    let (combiner, dtype) = match () {
        () if is_any => (Combiner::Maximum, DType::Bool),
        () if site.is(Reduction::All) => (Combiner::Minimum, DType::Bool),
        () if site.is(Reduction::Prod) => (Combiner::Product, site.dtype()),
        () => (Combiner::Sum, site.dtype()),
    };
    let total = site.fold(combiner, &extent, |b, at| term(b, &input, at, dtype, accumulator(dtype)));
    Ok(vec![define(site, 0, &extent, |b, at| {
        let total = total.read(b, at);
        match () {
            () if is_mean => b.with_number(Over, total, extent.columns().real()),
            () if is_any => b.with_number(Greater, total, 0.0),
            () => b.convert(total, dtype),
        }
    })])
}

pub(super) fn complex_total(site: &mut Site) -> Made {
    let ((_, extent), node) = (extent(site)?, site.node);
    let (operand, is_mean) = (complex::Operand::of(site, &node.args[0])?, site.is(Reduction::Mean));
    if site.dtype() != held(DType::C64) || site.has("dtype") {
        return unsupported("a complex sum with a dtype");
    }
    let parts = [0, 1].map(|part| site.fold(Combiner::Sum, &extent, |b, at| operand.read(b, at)[part]));
    Ok(vec![define(site, 0, &extent, |b, at| {
        let parts = parts.each_ref().map(|it| {
            let total = it.read(b, at);
            if is_mean { b.with_number(Over, total, extent.columns().real()) } else { total }
        });
        complex::packed(b, parts)
    })])
}

pub(super) fn greatest(site: &mut Site) -> Made {
    extreme(site, Combiner::Maximum, Combiner::FirstMaximum, site.is(Reduction::Argmax))
}

pub(super) fn least(site: &mut Site) -> Made {
    extreme(site, Combiner::Minimum, Combiner::FirstMinimum, site.is(Reduction::Argmin))
}

fn extreme(site: &mut Site, alone: Combiner, with_place: Combiner, is_place_only: bool) -> Made {
    let (input, extent) = extent(site)?;
    let value = |b: &mut Builder, at: &[Index]| term(b, &input, at, input.dtype, accumulator(input.dtype));
    let members = if is_place_only || site.result_count() == 2 {
        site.lowering.loops.fold(Fold::By(with_place), &extent, |b, at| {
            let folded = (0..at.len()).filter(|&dim| extent.folded[dim]);
            let (within, sizes): (Vec<_>, Vec<_>) =
                folded.map(|dim| (at[dim].clone(), input.shape()[dim])).unzip();
            vec![value(b, at), b.position(flatten(&within, &sizes))]
        })
    } else {
        vec![site.fold(alone, &extent, value)]
    };
    let results = members.iter().skip(is_place_only.into()).enumerate();
    Ok(results.map(|(which, member)| define(site, which, &extent, |b, at| member.read(b, at))).collect())
}

pub(super) fn variance_and_mean(site: &mut Site) -> Made {
    let (input, extent) = extent(site)?;
    let correction = if site.has("correction") { site.number("correction")? } else { Scalar::Int(1).into() };
    let freedom = (extent.columns().real() - correction.as_f64()).max(0.0);
    if !input.dtype.is_float() {
        return unsupported("a tensor of integers");
    }
    // As in eager, whose squares therefore overflow only on a GPU.
    let ty = if site.is_cuda() { Ty::of(input.dtype) } else { Ty::F64 };
    let moments =
        site.lowering.loops.fold(Fold::Moments, &extent, |b, at| vec![term(b, &input, at, input.dtype, ty)]);
    let variance = define(site, 0, &extent, |b, at| {
        let squares = moments[1].read(b, at);
        b.with_number(Over, squares, freedom)
    });
    Ok(vec![variance, define(site, 1, &extent, |b, at| moments[0].read(b, at))])
}

pub(super) fn softmax(site: &mut Site) -> Made {
    let (input, extent) = extent(site)?;
    let ty = Ty::of(input.dtype);
    if !ty.is_float() {
        return unsupported("a tensor of integers");
    }
    let peak = site.fold(Combiner::Maximum, &extent, |b, at| input.read(b, at));
    let shifted = site.lowering.loops.map(ty.dtype(), input.layout.dense(), |b, at| {
        let (value, peak) = (input.read(b, at), peak.read(b, at));
        b.binary(Minus, value, peak)
    });
    let power = |b: &mut Builder, at: &[Index]| {
        let shifted = shifted.read(b, at);
        b.math(Math::Exp, &[shifted])
    };
    let total = site.fold(Combiner::Sum, &extent, power);
    if site.is(Reduction::Softmax) {
        site.define(|b, at| {
            let (power, total) = (power(b, at), total.read(b, at));
            b.binary(Over, power, total)
        })
    } else if site.is(Reduction::LogSoftmax) {
        site.define(|b, at| {
            let (shifted, total) = (shifted.read(b, at), total.read(b, at));
            let logarithm = b.math(Math::Log, &[total]);
            b.binary(Minus, shifted, logarithm)
        })
    } else {
        Ok([(0, &peak), (1, &total)]
            .map(|(which, view)| site.define_result(which, |b, at| view.read(b, at)))
            .into())
    }
}

pub(super) fn running_total(site: &mut Site) -> Made {
    let (input, dtype, layout) = (site.input()?, site.dtype(), site.result(0).dense());
    let axis = site.dim("dim", layout.shape.len().max(1))?;
    // As in eager on the CPU.
    let ty = if dtype.is_float() && !site.is_cuda() { Ty::F64 } else { accumulator(dtype) };
    if layout.shape.is_empty() {
        return site.define(|b, at| term(b, &input, at, dtype, ty));
    }
    let combiner = match () {
        () if site.is(Scan::Cumprod) => Combiner::Product,
        () if site.is(Scan::Logcumsumexp) => Combiner::LogOfSum,
        () => Combiner::Sum,
    };
    let body = Builder::body(&layout.shape, |b, at| vec![term(b, &input, at, dtype, ty)]);
    let totals = site.lowering.loops.scan(combiner, &layout, axis, body);
    site.define(|b, at| totals[0].read(b, at))
}

pub(super) fn running_extreme(site: &mut Site) -> Made {
    let (input, layout) = (site.input()?, site.result(0).dense());
    let axis = site.dim("dim", layout.shape.len().max(1))?;
    if layout.shape.is_empty() {
        return Ok(vec![
            site.define_result(0, |b, at| input.read(b, at)),
            site.define_result(1, |b, _| b.integer(0)),
        ]);
    }
    // Among equals the last one wins, so places count from the end.
    let last = layout.shape[axis] - 1;
    let body = Builder::body(&layout.shape, |b, at| {
        vec![
            term(b, &input, at, input.dtype, accumulator(input.dtype)),
            b.position(at[axis].times(-1).offset(last)),
        ]
    });
    let combiner = if site.is(Scan::Cummax) { Combiner::FirstMaximum } else { Combiner::FirstMinimum };
    let members = site.lowering.loops.scan(combiner, &layout, axis, body);
    let places = site.define_result(1, |b, at| {
        let (from_end, last) = (members[1].read(b, at), b.integer(last));
        let from_end = b.cast(from_end, Ty::I64);
        b.binary(Minus, last, from_end)
    });
    Ok(vec![site.define_result(0, |b, at| members[0].read(b, at)), places])
}
