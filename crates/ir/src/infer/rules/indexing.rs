use super::views::{self, View};
use crate::infer::{Call, InferError, Result, Type, layout, misfit};
use crate::{DType, MemoryFormat, TensorSpec};

fn index_tensor(tensor: &TensorSpec) -> Result<&TensorSpec> {
    match tensor.dtype() {
        DType::I64 | DType::I32 => Ok(tensor),
        other => misfit(format!("the indices are {other}, not i64 or i32")),
    }
}

pub(crate) fn embedding(call: &Call) -> Result {
    let (table, indices) = (call.input()?, index_tensor(call.tensor("indices")?)?);
    match table.shape() {
        &[_, width] => layout::contiguous(table.dtype(), [indices.shape(), &[width]].concat()),
        shape => misfit(format!("the table has the shape {shape:?}, not 2 dimensions")),
    }
}

/// The index of a gather or a scatter, checked against `other` in every dimension but `skipped`.
fn index_within<'a>(call: &Call<'a>, other: &TensorSpec, skipped: Option<usize>) -> Result<&'a TensorSpec> {
    let index = call.tensor("index")?;
    if index.element_count() == 0 {
        return Ok(index);
    }
    let sizes = index.shape().iter().zip(other.shape()).enumerate();
    let fits = sizes.filter(|(dim, _)| Some(*dim) != skipped).all(|(_, (own, other))| own <= other);
    if !fits || index.shape().len().max(1) != other.shape().len().max(1) {
        return misfit(format!(
            "an index of shape {:?} does not suit a tensor of shape {:?}",
            index.shape(),
            other.shape()
        ));
    }
    index_tensor(index)
}

pub(crate) fn gather(call: &Call) -> Result {
    let input = call.input()?;
    let index = index_within(call, input, Some(call.dim("dim", input.shape().len().max(1))?))?;
    layout::contiguous(input.dtype(), index.shape().to_vec())
}

fn same_dtype(target: &TensorSpec, source: &TensorSpec) -> Result<()> {
    if target.dtype() == source.dtype() {
        Ok(())
    } else {
        misfit(format!("it puts {} into {}", source.dtype(), target.dtype()))
    }
}

pub(crate) fn scatter(call: &Call) -> Result {
    let input = call.input()?;
    gather(call)?;
    if let Some(source) = call.try_tensor("src") {
        index_within(call, source, None)?;
        same_dtype(input, source)?;
    }
    layout::contiguous(input.dtype(), input.shape().to_vec())
}

pub(crate) fn index_select(call: &Call) -> Result {
    let (input, index) = (call.input()?, index_tensor(call.tensor("index")?)?);
    if index.shape().len() > 1 {
        return misfit("the index must be a vector");
    }
    let mut shape = input.shape().to_vec();
    shape
        .get_mut(call.dim("dim", input.shape().len().max(1))?)
        .into_iter()
        .for_each(|size| *size = index.element_count());
    layout::contiguous(input.dtype(), shape)
}

/// The shape that advanced indexing gives, with the input's stride for each dimension that it keeps.
fn indexed(call: &Call) -> Result<(Vec<u64>, Vec<u64>)> {
    let (input, indices) = (call.input()?, call.tensors("indices")?);
    let dims: Vec<usize> = (0..indices.len()).filter(|&dim| indices[dim].is_some()).collect();
    if indices.iter().flatten().any(|index| matches!(index.dtype(), DType::Bool | DType::U8)) {
        return Err(InferError::NoRule);
    }
    let (Some(&first), Some(&last), true) = (dims.first(), dims.last(), indices.len() <= input.shape().len())
    else {
        return misfit(format!(
            "{} indices do not suit a tensor of shape {:?}",
            indices.len(),
            input.shape()
        ));
    };
    let shapes = indices.iter().flatten().map(|index| index_tensor(index).map(TensorSpec::shape));
    let common = layout::broadcast(shapes.collect::<Result<Vec<_>>>()?)?;
    let kept = (0..input.shape().len()).filter(|dim| !dims.contains(dim));
    let mut result: Vec<(u64, u64)> = kept.map(|dim| (input.shape()[dim], input.strides()[dim])).collect();
    // Indices that are neighbours keep their place; others move to the front.
    let place = if last - first + 1 == dims.len() { first } else { 0 };
    result.splice(place..place, common.into_iter().map(|size| (size, 0)));
    Ok(result.into_iter().unzip())
}

pub(crate) fn index(call: &Call) -> Result {
    let (shape, strides) = indexed(call)?;
    let dtype = call.input()?.dtype();
    // The masked form ends in `masked_fill`.
    if call.has("mask") {
        layout::contiguous(dtype, shape)
    } else {
        layout::following(dtype, shape, &[strides])
    }
}

pub(crate) fn index_put(call: &Call) -> Result {
    let (input, values) = (call.input()?, call.tensor("values")?);
    match indexed(call) {
        Ok((shape, _)) => layout::stretch(without_leading_ones(values.shape()), &shape)?,
        // A mask decides how many values are needed, but not the result.
        Err(InferError::NoRule) => {}
        Err(error) => return Err(error),
    }
    same_dtype(input, values)?;
    layout::like(input, input.dtype(), MemoryFormat::Preserve)
}

pub(crate) fn index_put_in_place(call: &Call) -> Result {
    index_put(call).and_then(|_| views::same(call))
}

fn without_leading_ones(shape: &[u64]) -> &[u64] {
    &shape[shape.iter().take_while(|&&size| size == 1).count()..]
}

/// A copy with the input's own strides, unless those repeat elements.
fn updated(call: &Call) -> Result {
    let input = call.input()?;
    if layout::repeats_elements(input) {
        layout::like(input, input.dtype(), MemoryFormat::Preserve)
    } else {
        views::same(call)
    }
}

fn updated_part(call: &Call, part: &[u64]) -> Result {
    let source = call.tensor("src")?.shape();
    if source == part {
        updated(call)
    } else {
        misfit(format!("a tensor of shape {source:?} does not fill a part of shape {part:?}"))
    }
}

fn shape_of(view: View) -> Vec<u64> {
    view.dims.into_iter().map(|(size, _)| size).collect()
}

pub(crate) fn slice_scatter(call: &Call) -> Result {
    updated_part(call, &shape_of(views::sliced(call)?))
}

pub(crate) fn select_scatter(call: &Call) -> Result {
    updated_part(call, &shape_of(views::selected(call)?))
}

pub(crate) fn as_strided_scatter(call: &Call) -> Result {
    updated_part(call, views::strided(call)?.shape())
}

pub(crate) fn copy(call: &Call) -> Result {
    layout::stretch(call.tensor("src")?.shape(), call.input()?.shape())?;
    updated(call)
}

pub(crate) fn copy_in_place(call: &Call) -> Result<Type> {
    if layout::repeats_elements(call.input()?) {
        misfit("it writes to a tensor that repeats its elements")
    } else {
        copy(call)
    }
}
