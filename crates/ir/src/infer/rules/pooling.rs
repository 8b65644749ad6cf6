use crate::infer::{Call, Result, Type, layout, misfit};
use crate::{DType, TensorSpec};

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
    let count = call.ints("kernel_size")?.len().max(2);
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
pub(crate) fn covered(call: &Call) -> Result<f64> {
    let (input, count) = (call.input()?, call.ints("kernel_size")?.len().max(2));
    let mut shape = pooled_shape(call, input)?;
    let kernel = call.per_dimension("kernel_size", count, &[])?;
    shape
        .iter_mut()
        .rev()
        .zip(kernel.iter().rev())
        .for_each(|(size, kernel)| *size = size.saturating_mul(*kernel));
    Ok(shape.iter().zip(input.shape()).map(|(&covered, &size)| covered.min(size) as f64).product())
}

fn pooled(call: &Call, dtype: DType) -> Result {
    let input = call.input()?;
    layout::in_format(dtype, pooled_shape(call, input)?, layout::suggested_format(input))
}

pub(crate) fn average(call: &Call) -> Result {
    pooled(call, call.input()?.dtype())
}

pub(crate) fn max_with_indices(call: &Call) -> Result {
    Ok(Type::Tuple(vec![average(call)?, pooled(call, DType::I64)?]))
}

pub(crate) fn max_with_offsets(call: &Call) -> Result {
    Ok(Type::Tuple(vec![average(call)?, pooled(call, DType::I8)?]))
}

pub(crate) fn offsets_to_indices(call: &Call) -> Result {
    let offsets = call.input()?;
    spatial(offsets, call.sizes("kernel_size")?.len())?;
    layout::elementwise(DType::I64, &[offsets])
}

pub(crate) fn adaptive(call: &Call) -> Result {
    let input = call.input()?;
    let shape = [&input.shape()[..spatial(input, 2)?], &call.per_dimension("output_size", 2, &[])?].concat();
    layout::in_format(input.dtype(), shape, layout::suggested_format(input))
}

pub(crate) fn adaptive_backward(call: &Call) -> Result {
    let input = call.tensor("self")?;
    layout::in_format(input.dtype(), input.shape().to_vec(), layout::suggested_format(input))
}

pub(crate) fn backward(call: &Call) -> Result {
    let (gradient, expected) =
        (call.tensor("grad_output")?.shape(), pooled_shape(call, call.tensor("self")?)?);
    if gradient != expected {
        return misfit(format!("the gradient has the shape {gradient:?}, not {expected:?}"));
    }
    adaptive_backward(call)
}
