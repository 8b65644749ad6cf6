//! Operators that join, pad, tile or rearrange tensors.

use recanon_ir::Scalar;
use recanon_ir::operator::Assembly;
use recanon_tape::Size;

use super::lowering::unsupported;
use super::site::{Made, Site};
use crate::body::{Bounds, Host};
use crate::builder::Builder;
use crate::index::{Index, flatten, unflatten};
use crate::layout::Layout;
use crate::scalar::Binary::Minus;
use crate::scalar::{Primitive, Ty};
use crate::tensor::{Recipe, View};

pub(super) fn cat(site: &mut Site) -> Made {
    let (dtype, layout) = (site.dtype(), site.result(0));
    let dim = if layout.count() == 0 { 0 } else { site.dim("dim", layout.shape.len())? };
    let (mut pieces, mut placed, mut start) = (Vec::<(View, Size)>::new(), Vec::new(), Size::ZERO);
    for part in site.views("tensors")?.into_iter().flatten().filter(|part| part.layout.count() > 0) {
        let (shape, offset) = (part.shape().to_vec(), start * layout.strides[dim]);
        let place = Layout { shape, strides: layout.strides.clone(), offset };
        let piece = site.lowering.copy(dtype, place.dense(), &part);
        placed.push((piece.tensor, place));
        let length = piece.shape()[dim];
        pieces.push((piece, start));
        start += length;
    }
    let body = Builder::body(&layout.shape, |b, at| {
        let mut chosen = None;
        for (piece, start) in &pieces {
            let mut at = at.to_vec();
            at[dim].constant -= start;
            let is_inside = b.within(&at[dim], piece.shape()[dim]);
            chosen = Some(match chosen {
                Some(earlier) => b.when(is_inside, |b| piece.read(b, &at), earlier),
                None => b.guarded(&[is_inside], |b| piece.read(b, &at)),
            });
        }
        vec![chosen.unwrap_or_else(|| b.integer(0))]
    });
    Ok(vec![site.lowering.loops.add(dtype, layout, Recipe::Joined(body, placed))])
}

/// The padding before each dimension.
fn leading(pads: &[Size], rank: usize) -> Vec<Size> {
    (0..rank).map(|dim| pads.get(2 * (rank - 1 - dim)).copied().unwrap_or_default()).collect()
}

pub(super) fn constant_pad(site: &mut Site) -> Made {
    let (input, fill) = (site.input()?, site.number("value")?);
    let (before, padded) = (leading(&site.ints("pad")?, input.shape().len()), site.result(0).shape);
    site.define(|b, at| {
        let at: Vec<Index> = at.iter().zip(&before).map(|(index, pad)| index.clone().offset(-*pad)).collect();
        let changed = (0..at.len()).filter(|&dim| before[dim] != 0 || padded[dim] != input.shape()[dim]);
        let is_inside = b.all_within(changed.map(|dim| (&at[dim], input.shape()[dim])));
        let fill = b.constant(Ty::of(input.dtype), fill);
        let fill = b.convert(fill, input.dtype);
        b.when(is_inside, |b| input.read(b, &at), fill)
    })
}

pub(super) fn reflection_pad(site: &mut Site) -> Made {
    let input = site.input()?;
    let before = leading(&site.ints("padding")?, input.shape().len());
    site.define(|b, at| {
        let mut at = at.to_vec();
        for dim in at.len().saturating_sub(2)..at.len() {
            let (size, shifted) = (input.shape()[dim], b.position(at[dim].clone().offset(-before[dim])));
            let (last, from_first) = (b.integer(size - 1), b.primitive(Primitive::Magnitude, &[shifted]));
            let to_last = b.binary(Minus, last, from_first);
            let from_last = b.primitive(Primitive::Magnitude, &[to_last]);
            let reflected = b.binary(Minus, last, from_last);
            at[dim] = b.index(reflected, size, Bounds::Positive);
        }
        input.read(b, &at)
    })
}

pub(super) fn flip(site: &mut Site) -> Made {
    let input = site.input()?;
    let dims = site.dims("dims", input.shape().len())?;
    site.define(|b, at| {
        let flipped = |(dim, index): (usize, &Index)| {
            if dims.contains(&dim) { index.times(-1).offset(input.shape()[dim] - 1) } else { index.clone() }
        };
        input.read(b, &at.iter().enumerate().map(flipped).collect::<Vec<_>>())
    })
}

pub(super) fn repeat(site: &mut Site) -> Made {
    let input = site.input()?;
    site.define(|b, at| {
        let own = at[at.len() - input.shape().len()..].iter().zip(input.shape());
        input.read(b, &own.map(|(index, &size)| index.modulo(size)).collect::<Vec<_>>())
    })
}

/// Whether a `reshape` is no view. Only a copy makes a contiguous tensor of another.
pub(super) fn must_copy(site: &Site) -> bool {
    let result = site.result(0);
    let is_contiguous =
        result.count() == result.storage_len() && result.order().is_sorted() && result.is_nested();
    is_contiguous && site.tensor("self").is_some_and(|input| !input.layout.is_contiguous())
}

pub(super) fn reshape(site: &mut Site) -> Made {
    let (input, shape) = (site.input()?, site.result(0).shape);
    let order = Vec::from_iter(0..input.shape().len());
    site.define(|b, at| input.read(b, &unflatten(&flatten(at, &shape), input.shape(), &order)))
}

pub(super) fn triangle(site: &mut Site) -> Made {
    let (input, sign) = (site.input()?, if site.is(Assembly::Triu) { 1 } else { -1 });
    let reach = input.shape().iter().sum::<Size>();
    let diagonal = site.int("diagonal")?.clamp(-reach, reach);
    site.define(|b, at| {
        let above = at[at.len() - 1].clone().plus(&at[at.len() - 2], -1).offset(-diagonal);
        let (is_kept, zero) =
            (b.not_negative(above.times(sign)), b.constant(Ty::of(input.dtype), Scalar::Int(0)));
        b.when(is_kept, |b| input.read(b, at), zero)
    })
}

pub(super) fn slice_scatter(site: &mut Site) -> Made {
    let (input, source, selects) = (site.input()?, site.view("src")?, site.has("index"));
    let dim = site.dim("dim", input.shape().len())?;
    let (size, start) = (input.shape()[dim], site.int_or(if selects { "index" } else { "start" }, 0)?);
    let start = if start < 0 { start + size } else { start }.clamp(0, size);
    let (step, length) =
        (site.int_or("step", 1)?.min(size.max(1)), if selects { Size::ONE } else { source.shape()[dim] });
    site.define(|b, at| {
        let (mut within, distance) = (at.to_vec(), at[dim].clone().offset(-start));
        within[dim] = distance.divided(step);
        let is_hit = b.all_within([(&within[dim], length), (&distance.modulo(step), Size::ONE)]);
        if selects {
            within.remove(dim);
        }
        b.either(is_hit, input.dtype, |b| source.read(b, &within), |b| input.read(b, at))
    })
}

pub(super) fn strided_scatter(site: &mut Site) -> Made {
    let (input, source, layout) = (site.input()?, site.view("src")?, site.result(0));
    if layout != input.layout {
        return unsupported("a tensor that repeats its elements");
    }
    let offset = site.int_or("storage_offset", layout.offset)?;
    let target = Layout { shape: site.ints("size")?, strides: site.ints("stride")?, offset };
    Ok(vec![site.lowering.patched(&input, &target, &source)?])
}
