//! Operators that join, pad, tile or rearrange tensors.

use crate::MemoryFormat;
use crate::infer::call::Call;
use crate::infer::error::{Result, misfit};
use crate::infer::promotion::promote;
use crate::infer::sizes::{Dim, Numbers, Sizes};
use crate::infer::types::Type;
use crate::infer::{layout, shapes};

pub(super) fn cat<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let all = Vec::from_iter(call.tensors("tensors", sizes)?.into_iter().flatten());
    let Some(dtype) = all.iter().map(|(tensor, _)| tensor.dtype()).reduce(promote) else {
        return misfit("it needs a tensor");
    };
    // An empty vector fits anything.
    let mut parts = all.iter().filter(|(tensor, _)| tensor.shape() != [0]).map(|(_, shape)| shape);
    let Some(mut shape) = parts.next().map(|first| first.to_vec()) else {
        return shapes::contiguous::<S>(dtype, vec![sizes.fixed(0)]);
    };
    let dim = call.dim("dim", shape.len())?;
    let others = (0..shape.len()).rev().filter(|&other| other != dim);
    let mut lengths = vec![shape[dim].clone()];
    for part in parts {
        if part.len() != shape.len() || others.clone().any(|other| part[other].size() != shape[other].size())
        {
            shape[dim] = sizes.sum(&lengths, 0);
            return misfit(format!(
                "the shapes {shape:?} and {part:?} cannot be joined along dimension {dim}"
            ));
        }
        others.clone().for_each(|other| sizes.unify(&shape[other], &part[other]));
        lengths.push(part[dim].clone());
    }
    shape[dim] = sizes.sum(&lengths, 0);
    let formats = all.iter().map(|(tensor, _)| layout::suggested_format(tensor));
    let format = formats.reduce(|a, b| if a == b { a } else { MemoryFormat::Contiguous });
    shapes::in_format::<S>(dtype, shape, format.unwrap_or(MemoryFormat::Contiguous))
}

fn padded<S: Sizes>(input: &[S::Dim], pads: &[i64], sizes: &mut S) -> Result<Vec<S::Dim>> {
    let mut shape = input.to_vec();
    let wrong = || misfit(format!("the padding {pads:?} does not suit a tensor of shape {input:?}"));
    let ((pairs, []), true) = (pads.as_chunks::<2>(), pads.len() <= 2 * shape.len()) else { return wrong() };
    for (dim, &[before, after]) in shape.iter_mut().rev().zip(pairs) {
        let cropped = before.min(0).saturating_add(after.min(0)).unsigned_abs();
        if cropped > dim.size() {
            return wrong();
        }
        sizes.at_least(dim, cropped);
        *dim = sizes.sum(std::slice::from_ref(dim), before.saturating_add(after));
    }
    Ok(shape)
}

pub(super) fn constant_pad<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let ((input, shape), pads) = (call.shaped_input(sizes)?, call.ints("pad")?);
    S::tensor(padded(&shape, &pads, sizes)?.into(), |shape| {
        if pads.iter().all(|&pad| pad <= 0) {
            let cropped = layout::strided(input.dtype(), shape.into(), input.strides().to_vec(), 0)?;
            return layout::like(&cropped, input.dtype(), MemoryFormat::Preserve);
        }
        layout::in_format(input.dtype(), shape.into(), layout::suggested_format(input))
    })
}

pub(super) fn reflection_pad(call: &Call) -> Result<Type> {
    let input = call.input()?;
    let shape = padded(input.shape(), &call.ints("padding")?, &mut Numbers)?;
    shapes::in_format::<Numbers>(input.dtype(), shape, layout::suggested_format(input))
}

pub(super) fn repeat<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let ((input, own), repeats) = (call.shaped_input(sizes)?, call.sizes("repeats")?);
    if repeats.len() < own.len() {
        return misfit(format!("the repeats {repeats:?} do not cover a tensor of shape {own:?}"));
    }
    let mut shape = sizes.spelled("repeats", repeats);
    shape.iter_mut().rev().zip(own.iter().rev()).for_each(|(dim, own)| *dim = dim.clone().times(own));
    shapes::contiguous::<S>(input.dtype(), shape)
}

pub(super) fn flip<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let input = call.input()?;
    call.dims("dims", input.shape().len())?;
    shapes::like_input(call, input.dtype(), sizes)
}

pub(super) fn contiguous_copy<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let (input, shape) = call.shaped_input(sizes)?;
    shapes::contiguous::<S>(input.dtype(), shape.into_owned())
}

pub(super) fn triangle<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    if call.input()?.shape().len() < 2 {
        misfit("it needs at least 2 dimensions")
    } else {
        contiguous_copy(call, sizes)
    }
}

pub(super) fn glu(call: &Call) -> Result<Type> {
    let input = call.input()?;
    let mut shape = input.shape().to_vec();
    let dim = call.dim("dim", shape.len())?;
    if shape[dim] % 2 != 0 {
        return misfit(format!("a dimension of size {} cannot be halved", shape[dim]));
    }
    shape[dim] /= 2;
    layout::following(input.dtype(), shape, &[input.strides().to_vec()]).map(Type::Tensor)
}
