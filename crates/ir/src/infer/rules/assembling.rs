//! Operators that join, pad, tile or rearrange tensors.

use crate::infer::promotion::promote;
use crate::infer::{Call, Result, layout, misfit};
use crate::{MemoryFormat, TensorSpec};

pub(crate) fn cat(call: &Call) -> Result {
    let all: Vec<&TensorSpec> = call.tensors("tensors")?.into_iter().flatten().collect();
    let Some(dtype) = all.iter().map(|tensor| tensor.dtype()).reduce(promote) else {
        return misfit("it needs a tensor");
    };
    // An empty vector fits anything.
    let mut parts = all.iter().map(|tensor| tensor.shape()).filter(|shape| *shape != [0]);
    let Some(mut shape) = parts.next().map(<[u64]>::to_vec) else {
        return layout::contiguous(dtype, vec![0]);
    };
    let dim = call.dim("dim", shape.len())?;
    for part in parts {
        if part.len() != shape.len()
            || (0..shape.len()).any(|other| other != dim && part[other] != shape[other])
        {
            return misfit(format!(
                "the shapes {shape:?} and {part:?} cannot be joined along dimension {dim}"
            ));
        }
        shape[dim] = shape[dim].saturating_add(part[dim]);
    }
    let formats = all.iter().map(|tensor| layout::suggested_format(tensor));
    let format = formats.reduce(|a, b| if a == b { a } else { MemoryFormat::Contiguous });
    layout::in_format(dtype, shape, format.unwrap_or(MemoryFormat::Contiguous))
}

fn padded(input: &TensorSpec, pads: &[i64]) -> Result<Vec<u64>> {
    let mut shape = input.shape().to_vec();
    let wrong =
        || misfit(format!("the padding {pads:?} does not suit a tensor of shape {:?}", input.shape()));
    let ((pairs, []), true) = (pads.as_chunks::<2>(), pads.len() <= 2 * shape.len()) else { return wrong() };
    for (size, &[before, after]) in shape.iter_mut().rev().zip(pairs) {
        let cropped =
            size.checked_add_signed(before.min(0)).and_then(|size| size.checked_add_signed(after.min(0)));
        let Some(cropped) = cropped else { return wrong() };
        *size = cropped.saturating_add_signed(before.max(0)).saturating_add_signed(after.max(0));
    }
    Ok(shape)
}

pub(crate) fn constant_pad(call: &Call) -> Result {
    let (input, pads) = (call.input()?, call.ints("pad")?);
    let shape = padded(input, &pads)?;
    if pads.iter().all(|&pad| pad <= 0) {
        let cropped = TensorSpec::strided(input.dtype(), shape, input.strides().to_vec(), 0)?;
        return layout::like(&cropped, input.dtype(), MemoryFormat::Preserve);
    }
    layout::in_format(input.dtype(), shape, layout::suggested_format(input))
}

pub(crate) fn reflection_pad(call: &Call) -> Result {
    let input = call.input()?;
    layout::in_format(input.dtype(), padded(input, &call.ints("padding")?)?, layout::suggested_format(input))
}

pub(crate) fn repeat(call: &Call) -> Result {
    let (input, mut shape) = (call.input()?, call.sizes("repeats")?);
    if shape.len() < input.shape().len() {
        return misfit(format!("the repeats {shape:?} do not cover a tensor of shape {:?}", input.shape()));
    }
    shape
        .iter_mut()
        .rev()
        .zip(input.shape().iter().rev())
        .for_each(|(times, size)| *times = times.saturating_mul(*size));
    layout::contiguous(input.dtype(), shape)
}

pub(crate) fn flip(call: &Call) -> Result {
    let input = call.input()?;
    call.dims("dims", input.shape().len())?;
    layout::like(input, input.dtype(), MemoryFormat::Preserve)
}

pub(crate) fn contiguous_copy(call: &Call) -> Result {
    let input = call.input()?;
    layout::contiguous(input.dtype(), input.shape().to_vec())
}

pub(crate) fn triangle(call: &Call) -> Result {
    if call.input()?.shape().len() < 2 {
        misfit("it needs at least 2 dimensions")
    } else {
        contiguous_copy(call)
    }
}

pub(crate) fn glu(call: &Call) -> Result {
    let input = call.input()?;
    let mut shape = input.shape().to_vec();
    let dim = call.dim("dim", shape.len())?;
    if shape[dim] % 2 != 0 {
        return misfit(format!("a dimension of size {} cannot be halved", shape[dim]));
    }
    shape[dim] /= 2;
    layout::following(input.dtype(), shape, &[input.strides().to_vec()])
}
