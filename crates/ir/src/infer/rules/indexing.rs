use super::views;
use crate::infer::call::Call;
use crate::infer::error::{InferError, Result, misfit};
use crate::infer::sizes::{Dim, Numbers, Sizes};
use crate::infer::types::Type;
use crate::infer::{layout, shapes};
use crate::{DType, TensorSpec};

fn check_indices(tensor: &TensorSpec) -> Result<()> {
    match tensor.dtype() {
        DType::I64 | DType::I32 => Ok(()),
        other => misfit(format!("the indices are {other}, not i64 or i32")),
    }
}

pub(super) fn embedding<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let ((table, rows), (indices, shape)) = (call.shaped_input(sizes)?, call.shaped("indices", sizes)?);
    check_indices(indices)?;
    match &rows[..] {
        [_, _] => shapes::contiguous::<S>(table.dtype(), [&shape, &rows[1..]].concat()),
        shape => misfit(format!("the table has the shape {shape:?}, not 2 dimensions")),
    }
}

/// The shape of the index of a gather or a scatter. In every dimension but `skipped`, it runs along `other` or along
/// the start of it.
fn index_within<S: Sizes>(
    call: &Call,
    other: &[S::Dim],
    skipped: Option<usize>,
    sizes: &mut S,
) -> Result<Vec<S::Dim>> {
    let (index, shape) = call.shaped("index", sizes)?;
    let mut fits = shape.len().max(1) == other.len().max(1);
    for (_, (own, other)) in shape.iter().zip(other).enumerate().filter(|(dim, _)| Some(*dim) != skipped) {
        fits &= own.size() <= other.size();
        if own.size() == other.size() { sizes.unify(own, other) } else { sizes.at_most(own, other) }
    }
    if index.element_count() > 0 {
        if !fits {
            return misfit(format!("an index of shape {shape:?} does not suit a tensor of shape {other:?}"));
        }
        check_indices(index)?;
    }
    Ok(shape.into_owned())
}

pub(super) fn gather<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let (input, shape) = call.shaped_input(sizes)?;
    let shape = index_within(call, &shape, Some(call.dim("dim", shape.len().max(1))?), sizes)?;
    shapes::contiguous::<S>(input.dtype(), shape)
}

fn same_dtype(target: &TensorSpec, source: &TensorSpec) -> Result<()> {
    if target.dtype() == source.dtype() {
        Ok(())
    } else {
        misfit(format!("it puts {} into {}", source.dtype(), target.dtype()))
    }
}

pub(super) fn scatter<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let (input, shape) = call.shaped_input(sizes)?;
    gather(call, sizes)?;
    if let Some((source, source_shape)) = call.try_shaped(call.arg("src"), sizes) {
        index_within(call, &source_shape, None, sizes)?;
        same_dtype(input, source)?;
    }
    shapes::contiguous::<S>(input.dtype(), shape.into_owned())
}

pub(super) fn index_select<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let ((input, mut shape), (index, length)) = (call.shaped_input(sizes)?, call.shaped("index", sizes)?);
    check_indices(index)?;
    if length.len() > 1 {
        return misfit("the index must be a vector");
    }
    let length = length.first().cloned().unwrap_or(S::Dim::ONE);
    match shape.to_mut().get_mut(call.dim("dim", input.shape().len().max(1))?) {
        Some(dim) => *dim = length,
        None => sizes.fix(&length),
    }
    shapes::contiguous::<S>(input.dtype(), shape.into_owned())
}

/// The shape that advanced indexing gives, with the input's stride for each dimension that it keeps.
fn indexed<S: Sizes>(call: &Call, sizes: &mut S) -> Result<(Vec<S::Dim>, Vec<u64>)> {
    let ((input, own), indices) = (call.shaped_input(sizes)?, call.tensors("indices", sizes)?);
    let dims: Vec<usize> = (0..indices.len()).filter(|&dim| indices[dim].is_some()).collect();
    if indices.iter().flatten().any(|(index, _)| matches!(index.dtype(), DType::Bool | DType::U8)) {
        return Err(InferError::NoRule);
    }
    let (Some(&first), Some(&last), true) = (dims.first(), dims.last(), indices.len() <= own.len()) else {
        return misfit(format!("{} indices do not suit a tensor of shape {own:?}", indices.len()));
    };
    indices.iter().flatten().try_for_each(|(index, _)| check_indices(index))?;
    let mut common = Vec::new();
    indices.iter().flatten().try_for_each(|(_, shape)| shapes::broadcast(&mut common, shape, sizes))?;
    let kept = (0..own.len()).filter(|dim| !dims.contains(dim));
    let mut result = Vec::from_iter(kept.map(|dim| (own[dim].clone(), input.strides()[dim])));
    // Indices that are neighbours keep their place; others move to the front.
    let place = if last - first + 1 == dims.len() { first } else { 0 };
    result.splice(place..place, common.into_iter().map(|dim| (dim, 0)));
    let (shape, strides): (Vec<_>, _) = result.into_iter().unzip();
    if let Some((_, mask)) = call.try_shaped(call.arg("mask"), sizes) {
        shapes::merge(&mut shape.clone(), &mask, sizes);
    }
    Ok((shape, strides))
}

pub(in crate::infer) fn index<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let (shape, strides) = indexed(call, sizes)?;
    let dtype = call.input()?.dtype();
    // The masked form ends in `masked_fill`.
    if call.has("mask") {
        shapes::contiguous::<S>(dtype, shape)
    } else {
        S::tensor(shape.into(), |shape| layout::following(dtype, shape.into(), &[strides]))
    }
}

pub(super) fn index_put<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let ((input, own), (values, shape)) = (call.shaped_input(sizes)?, call.shaped("values", sizes)?);
    let leading_ones = shape.iter().take_while(|dim| dim.size() == 1).count();
    match indexed(call, sizes) {
        Ok((part, _)) => _ = shapes::stretch(&shape[leading_ones..], &part, sizes)?,
        // A mask decides how many values are needed, but not the result.
        Err(InferError::NoRule) => {
            let indices = call.tensors("indices", sizes)?.into_iter().flatten().map(|(_, shape)| shape);
            indices.chain([own, shape]).for_each(|shape| shape.iter().for_each(|dim| sizes.fix(dim)));
        }
        Err(error) => return Err(error),
    }
    same_dtype(input, values)?;
    shapes::like_input(call, input.dtype(), sizes)
}

pub(super) fn index_put_in_place<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    index_put(call, sizes).and_then(|_| views::same(call, sizes))
}

/// A copy with the input's own strides, unless those repeat elements.
fn updated<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let input = call.input()?;
    if layout::repeats_elements(input) {
        shapes::like_input(call, input.dtype(), sizes)
    } else {
        views::same(call, sizes)
    }
}

fn updated_part<S: Sizes>(call: &Call, part: &[S::Dim], sizes: &mut S) -> Result<S::Output> {
    let (_, source) = call.shaped("src", sizes)?;
    if !shapes::unify_all(part, &source, sizes) {
        return misfit(format!("a tensor of shape {source:?} does not fill a part of shape {part:?}"));
    }
    updated(call, sizes)
}

pub(super) fn slice_scatter<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    updated_part(call, &views::sliced(call, sizes)?.into_shape(), sizes)
}

pub(super) fn select_scatter<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    updated_part(call, &views::selected(call, sizes)?.into_shape(), sizes)
}

pub(super) fn as_strided_scatter(call: &Call) -> Result<Type> {
    updated_part(call, views::strided(call)?.shape(), &mut Numbers)
}

pub(super) fn copy<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    shapes::stretch(&call.shaped("src", sizes)?.1, &call.shaped_input(sizes)?.1, sizes)?;
    updated(call, sizes)
}

pub(super) fn copy_in_place<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    if layout::repeats_elements(call.input()?) {
        misfit("it writes to a tensor that repeats its elements")
    } else {
        copy(call, sizes)
    }
}
