use crate::infer::call::Call;
use crate::infer::error::{Result, misfit};
use crate::infer::sizes::{Dim, Sizes};
use crate::infer::{layout, shapes};
use crate::{DType, MemoryFormat, TensorSpec};

/// How many windows fit along one dimension. A last window that `ceil` adds must start inside the input.
pub(super) fn windows(size: u64, [kernel, stride, padding, dilation]: [u64; 4], ceil: bool) -> Result<u64> {
    let [size, kernel, stride, padding, dilation] = [size, kernel, stride, padding, dilation].map(i128::from);
    let room = size + 2 * padding - dilation * (kernel - 1) - 1 + if ceil { stride - 1 } else { 0 };
    if room < 0 || [kernel, stride, dilation].contains(&0) {
        return misfit(format!("no window of {kernel} fits in a dimension of size {size}"));
    }
    let count = room / stride + 1;
    Ok((count - i128::from(ceil && (count - 1) * stride >= size + padding)).try_into().unwrap_or(u64::MAX))
}

fn spatial(input: &TensorSpec, count: usize) -> Result<usize> {
    match input.shape().len().checked_sub(count) {
        Some(leading @ (1 | 2)) => Ok(leading),
        _ => misfit(format!("a tensor of shape {:?} is not an image of {count} dimensions", input.shape())),
    }
}

fn pooled_shape(call: &Call, input: &TensorSpec) -> Result<Vec<u64>> {
    let count = call.sides();
    let kernel = call.per_dimension("kernel_size", count, &[])?;
    let (stride, padding) =
        (call.per_dimension("stride", count, &kernel)?, call.per_dimension("padding", count, &[0])?);
    let dilation = call.per_dimension("dilation", count, &[1])?;
    let mut shape = input.shape().to_vec();
    for (dim, size) in shape[spatial(input, count)?..].iter_mut().enumerate() {
        *size =
            windows(*size, [kernel[dim], stride[dim], padding[dim], dilation[dim]], call.flag("ceil_mode"))?;
    }
    Ok(shape)
}

/// At most how many elements of the input lie in a window.
pub(in crate::infer) fn covered(call: &Call) -> Result<f64> {
    let (input, count) = (call.input()?, call.sides());
    let mut shape = pooled_shape(call, input)?;
    let kernel = call.per_dimension("kernel_size", count, &[])?;
    shape
        .iter_mut()
        .rev()
        .zip(kernel.iter().rev())
        .for_each(|(size, kernel)| *size = size.saturating_mul(*kernel));
    Ok(shape.iter().zip(input.shape()).map(|(&covered, &size)| covered.min(size) as f64).product())
}

/// The dimensions of a result of this `shape`. Windows tie each image to its size; batches and channels pass through.
fn pooled_dims<S: Sizes>(call: &Call, shape: &[u64], sizes: &mut S) -> Vec<S::Dim> {
    let sides = call.sides();
    let mut leading = Vec::new();
    for (_, arg) in call.args() {
        if let Some((_, own)) = call.try_shaped(arg, sizes) {
            let (own, image) = own.split_at(own.len().saturating_sub(sides));
            image.iter().for_each(|dim| sizes.fix(dim));
            shapes::merge(&mut leading, own, sizes);
        }
    }
    let passed = |at: usize| leading.get(at).filter(|dim| dim.size() == shape[at]).cloned();
    (0..shape.len()).map(|at| passed(at).unwrap_or_else(|| sizes.fixed(shape[at]))).collect()
}

/// A result of `shape` that is laid out as `input` is.
fn image_like<S: Sizes>(call: &Call, input: &TensorSpec, shape: &[u64], sizes: &mut S) -> Result<S::Output> {
    // Of the kernels for volumes, only those of max pooling know of channels last.
    let format = if call.sides() == 2 || call.has("indices") {
        layout::suggested_format(input)
    } else {
        MemoryFormat::Contiguous
    };
    shapes::in_format::<S>(input.dtype(), pooled_dims(call, shape, sizes), format)
}

pub(super) fn average<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let input = call.input()?;
    image_like(call, input, &pooled_shape(call, input)?, sizes)
}

fn max_with_positions<S: Sizes>(call: &Call, positions: DType, sizes: &mut S) -> Result<S::Output> {
    let input = call.input()?;
    let (shape, format) =
        (pooled_dims(call, &pooled_shape(call, input)?, sizes), layout::suggested_format(input));
    S::tuple([input.dtype(), positions].map(|dtype| shapes::in_format::<S>(dtype, shape.clone(), format)))
}

pub(super) fn max_with_indices<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    max_with_positions(call, DType::I64, sizes)
}

pub(super) fn max_with_offsets<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    max_with_positions(call, DType::I8, sizes)
}

pub(super) fn offsets_to_indices<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let offsets = call.input()?;
    spatial(offsets, call.sizes("kernel_size")?.len())?;
    let shape = pooled_dims(call, offsets.shape(), sizes);
    S::tensor(shape.into(), |shape| layout::elementwise(DType::I64, shape.into(), &[offsets]))
}

pub(super) fn adaptive<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let input = call.input()?;
    let shape = [
        &input.shape()[..spatial(input, call.sides())?],
        &call.per_dimension("output_size", call.sides(), &[])?,
    ]
    .concat();
    image_like(call, input, &shape, sizes)
}

pub(super) fn adaptive_backward<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let input = call.tensor("self")?;
    image_like(call, input, input.shape(), sizes)
}

pub(super) fn backward<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let (gradient, expected) =
        (call.tensor("grad_output")?.shape(), pooled_shape(call, call.tensor("self")?)?);
    if gradient != expected {
        return misfit(format!("the gradient has the shape {gradient:?}, not {expected:?}"));
    }
    adaptive_backward(call, sizes)
}
