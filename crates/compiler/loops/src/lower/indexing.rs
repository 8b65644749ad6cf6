//! Gathers and scatters.

use recanon_ir::operator::Indexing;
use recanon_ir::{Arg, DType, InferError, Scalar};
use recanon_tape::Size;

use super::lowering::{Result, unsupported};
use super::site::{Made, Site};
use crate::body::{Bounds, Element, Host};
use crate::builder::Builder;
use crate::combiner::Combiner;
use crate::id::Id;
use crate::index::Index;
use crate::layout::Layout;
use crate::scalar::Binary::{Equal, Over};
use crate::scalar::{Primitive, Ty};
use crate::tensor::{Recipe, Scatter, View};

/// `at`, with the entry for `dim` replaced by `chosen`. A tensor of rank 0 counts as one of size 1.
fn along(b: &mut Builder, at: &[Index], shape: &[Size], dim: usize, chosen: Id) -> Vec<Index> {
    let own = b.index(chosen, shape.get(dim).copied().unwrap_or(Size::ONE), Bounds::Positive);
    (0..shape.len()).map(|other| if other == dim { &own } else { &at[other] }.clone()).collect()
}

fn nonempty(input: &View, updates: &Layout) -> Result<()> {
    if input.layout.count() == 0 && updates.count() > 0 {
        unsupported("indexing an empty tensor")
    } else {
        Ok(())
    }
}

fn check_indices(site: &mut Site, indices: &View, size: Size, bounds: Bounds) {
    site.check(indices.shape(), |b, at| {
        let chosen = indices.read(b, at);
        b.index(chosen, size, bounds);
    });
}

pub(super) fn embedding(site: &mut Site) -> Made {
    let (table, indices) = (site.input()?, site.view("indices")?);
    nonempty(&table, &site.result(0))?;
    check_indices(site, &indices, table.shape()[0], Bounds::Positive);
    site.define(|b, at| {
        let row = indices.read(b, &at[..at.len() - 1]);
        let row = b.index(row, table.shape()[0], Bounds::Positive);
        table.read(b, &[row, at[at.len() - 1].clone()])
    })
}

pub(super) fn gather(site: &mut Site) -> Made {
    let (input, index, is_vector) = (site.input()?, site.view("index")?, site.is(Indexing::IndexSelect));
    let dim = site.dim("dim", input.shape().len().max(1))?;
    nonempty(&input, &site.result(0))?;
    check_indices(site, &index, input.shape().get(dim).copied().unwrap_or(Size::ONE), Bounds::Positive);
    site.define(|b, at| {
        let chosen = index.read(b, if is_vector { at.get(dim..=dim).unwrap_or_default() } else { at });
        let at = along(b, at, input.shape(), dim, chosen);
        input.read(b, &at)
    })
}

/// Advanced indexing of a tensor of `shape`.
struct Picker {
    shape: Vec<Size>,
    indices: Vec<Option<View>>,
    mask: Option<View>,
    /// The shape of what is picked, and the dimensions of it that the indices span.
    picked: Vec<Size>,
    spanned: std::ops::Range<usize>,
}

impl Picker {
    fn new(site: &mut Site, shape: &[Size]) -> Result<Picker> {
        let indices = site.views("indices")?;
        if indices.iter().flatten().any(|index| matches!(index.dtype, DType::Bool | DType::U8)) {
            return unsupported("a mask among the indices");
        }
        let dims: Vec<usize> = (0..indices.len()).filter(|&dim| indices[dim].is_some()).collect();
        let rank =
            indices.iter().flatten().map(|index| index.shape().len()).max().ok_or(InferError::NoRule)?;
        let common = (0..rank).rev().map(|from_end| {
            let mut sizes =
                indices.iter().flatten().filter_map(|index| index.shape().iter().nth_back(from_end));
            sizes.find(|&&size| size != 1).copied().unwrap_or(Size::ONE)
        });
        let place = if dims[dims.len() - 1] - dims[0] + 1 == dims.len() { dims[0] } else { 0 };
        let mut picked: Vec<Size> =
            (0..shape.len()).filter(|dim| !dims.contains(dim)).map(|dim| shape[dim]).collect();
        picked.splice(place..place, common);
        let mask = site.has("mask").then(|| site.view("mask")).transpose()?;
        // The `_unsafe` forms promise that their indices are in range, or masked.
        let is_checked = [Indexing::Index, Indexing::IndexPut, Indexing::IndexPutInPlace]
            .into_iter()
            .any(|it| site.is(it));
        if is_checked && !picked.contains(&Size::ZERO) {
            let given = indices.iter().zip(shape).filter_map(|(index, &size)| Some((index.as_ref()?, size)));
            given.for_each(|(index, size)| check_indices(site, index, size, Bounds::Wrapping));
        }
        Ok(Picker { shape: shape.to_vec(), indices, mask, picked, spanned: place..place + rank })
    }

    /// What is picked, ordered as it lies in `target`, since scattered writes cost more than scattered reads.
    fn in_order_of(&self, target: &Layout) -> Layout {
        let is_indexed = |dim: &usize| self.indices.get(*dim).is_some_and(Option::is_some);
        let (indexed, kept): (Vec<usize>, Vec<usize>) = (0..self.shape.len()).partition(is_indexed);
        let spanning =
            indexed.iter().filter(|&&dim| self.shape[dim] > 1).map(|&dim| target.strides[dim]).min();
        let mut strides: Vec<Size> = kept.iter().map(|&dim| target.strides[dim]).collect();
        strides.splice(
            self.spanned.start..self.spanned.start,
            self.spanned.clone().map(|_| spanning.unwrap_or_default()),
        );
        Layout { shape: self.picked.clone(), strides, offset: Size::ZERO }
    }

    /// The element that `at` picks, and whether the mask lets it.
    fn pick(&self, b: &mut Builder, at: &[Index]) -> (Vec<Index>, Id) {
        let bounds = if self.mask.is_some() { Bounds::Clamped } else { Bounds::Wrapping };
        let mut kept = at[..self.spanned.start].iter().chain(&at[self.spanned.end..]);
        let of_dim = |(dim, &size): (usize, &Size)| match self.indices.get(dim) {
            Some(Some(index)) => {
                let chosen = index.read(b, &at[self.spanned.clone()]);
                b.index(chosen, size, bounds)
            }
            _ => kept.next().cloned().unwrap_or_default(),
        };
        let picked = self.shape.iter().enumerate().map(of_dim).collect();
        let mask = self.mask.as_ref().map(|mask| mask.read(b, at)).unwrap_or_else(|| b.truth(true));
        (picked, b.cast(mask, Ty::Bool))
    }
}

pub(super) fn index(site: &mut Site) -> Made {
    let input = site.input()?;
    nonempty(&input, &site.result(0))?;
    let picker = Picker::new(site, input.shape())?;
    let fill = if site.has("fill") { site.number("fill")? } else { Scalar::Int(0).into() };
    site.define(|b, at| {
        let ((at, mask), fill) = (picker.pick(b, at), b.constant(Ty::of(input.dtype), fill));
        b.when(mask, |b| input.read(b, &at), fill)
    })
}

/// `base` with the updates that `body` gives, laid out as the result.
pub(super) fn scattered(
    site: &mut Site,
    base: &View,
    updates: Layout,
    combiner: Option<Combiner>,
    body: impl FnOnce(&mut Builder, &[Index]) -> Element,
) -> Result<View> {
    let (dtype, layout) = (base.dtype, site.result(0));
    nonempty(base, &updates)?;
    // Narrow types are combined in the type that they are computed in, and rounded once.
    let held = match (dtype, combiner) {
        (_, None) => dtype,
        (DType::Bool, _) => DType::I32,
        _ => Ty::of(dtype).dtype(),
    };
    let initial = site.lowering.copy(held, layout.clone(), base).tensor;
    let scatter = Scatter { initial, body: Builder::body(&updates.shape, body), updates, combiner };
    let result = site.lowering.loops.add(held, layout.clone(), Recipe::Scatter(scatter));
    Ok(if held == dtype { result } else { site.lowering.copy(dtype, layout, &result) })
}

pub(super) fn index_put(site: &mut Site) -> Made {
    let (values, input) = (site.view("values")?, site.input()?);
    let picker = Picker::new(site, input.shape())?;
    let combiner = (site.flag("accumulate") || site.has("mask")).then_some(Combiner::Sum);
    let updates = picker.in_order_of(&site.result(0));
    let made = scattered(site, &input, updates, combiner, |b, at| {
        let (target, guard) = picker.pick(b, at);
        Element { place: target, values: vec![b.guarded(&[guard], |b| values.read(b, at)), guard] }
    });
    Ok(vec![made?])
}

fn filled(site: &mut Site, dtype: DType, value: impl FnOnce(&mut Builder) -> Id) -> View {
    site.lowering.loops.map(dtype, Layout::contiguous(&[]), |b, _| value(b))
}

/// `base`, with `source` at the places that the call's `index` has along its `dim`.
fn scattered_along(site: &mut Site, base: &View, source: &View, combiner: Option<Combiner>) -> Result<View> {
    let (layout, index) = (site.result(0), site.view("index")?);
    let dim = site.dim("dim", layout.shape.len().max(1))?;
    if index.layout.count() == 0 {
        return Ok(site.lowering.copy(base.dtype, layout, base));
    }
    check_indices(site, &index, layout.shape.get(dim).copied().unwrap_or(Size::ONE), Bounds::Positive);
    let mut one_each = layout.shape.clone();
    one_each.iter_mut().skip(dim).take(1).for_each(|size| *size = Size::ONE);
    // With one update in each row, such as the label of a loss, an element can tell whether it is meant.
    if combiner.is_none() && index.shape() == one_each && layout.shape.get(dim).is_some_and(|&size| size > 0)
    {
        return Ok(site.lowering.loops.map(base.dtype, layout.clone(), |b, at| {
            let mut first = at.to_vec();
            first[dim] = Index::default();
            let chosen = index.read(b, &first);
            let chosen = b.index(chosen, layout.shape[dim], Bounds::Positive);
            let [chosen, own] = [chosen, at[dim].clone()].map(|it| {
                let place = b.position(it);
                b.cast(place, Ty::I64)
            });
            let (is_meant, old) = (b.binary(Equal, chosen, own), base.read(b, at));
            let update = source.read(b, &first);
            b.select(is_meant, update, old)
        }));
    }
    scattered(site, base, Layout::contiguous(index.shape()), combiner, |b, at| {
        let chosen = index.read(b, at);
        Element {
            place: along(b, at, &layout.shape, dim, chosen),
            values: vec![source.read(b, at), b.truth(true)],
        }
    })
}

pub(super) fn scatter(site: &mut Site) -> Made {
    let source = if site.has("src") {
        site.view("src")?
    } else {
        let (dtype, value) = (site.dtype(), site.number("value")?);
        filled(site, dtype, |b| b.constant(Ty::of(dtype), value))
    };
    let (input, combiner) = (site.input()?, site.is(Indexing::ScatterAdd).then_some(Combiner::Sum));
    Ok(vec![scattered_along(site, &input, &source, combiner)?])
}

pub(super) fn scatter_reduce(site: &mut Site) -> Made {
    let (input, source, includes_self) = (site.input()?, site.view("src")?, site.flag("include_self"));
    let Arg::Str(reduction) = site.arg("reduce") else { return Err(InferError::NoRule) };
    let combiner = match &**reduction {
        "sum" | "mean" => Combiner::Sum,
        "prod" => Combiner::Product,
        "amax" => Combiner::Maximum,
        "amin" => Combiner::Minimum,
        other => return unsupported(&format!("the reduction `{other}`")),
    };
    let ty = if input.dtype == DType::Bool { Ty::I32 } else { Ty::of(input.dtype) };
    let base = match includes_self {
        true => site.lowering.copy(ty.dtype(), input.layout.dense(), &input),
        false => filled(site, ty.dtype(), |b| combiner.identity(b, &[ty])[0]),
    };
    let totals = scattered_along(site, &base, &source, Some(combiner))?;
    let [before, each] =
        [i64::from(includes_self), 1].map(|count| filled(site, DType::I32, |b| b.integer(count)));
    let counts = scattered_along(site, &before, &each, Some(Combiner::Sum))?;
    site.define(|b, at| {
        let mut total = totals.read(b, at);
        if &**reduction == "mean" {
            let count = counts.read(b, at);
            let count = b.cast(count, ty);
            total = if ty.is_float() {
                b.binary(Over, total, count)
            } else {
                b.primitive(Primitive::FlooredQuotient, &[total, count])
            };
        }
        if includes_self {
            return total;
        }
        let (count, own) = (counts.read(b, at), input.read(b, at));
        let (is_missed, own) = (b.not(count), b.cast(own, ty));
        b.select(is_missed, own, total)
    })
}
