//! Matrix products and convolutions, which whole graphs have.

use super::pooling::windows;
use crate::infer::{Call, InferError, Result, Type, layout, misfit};
use crate::{MemoryFormat, TensorSpec};

fn product_shape(left: &TensorSpec, right: &TensorSpec) -> Result<Vec<u64>> {
    match (left.shape(), right.shape()) {
        _ if left.dtype() != right.dtype() => {
            misfit(format!("it multiplies {} by {}", left.dtype(), right.dtype()))
        }
        ([batch @ .., rows, inner], [other_batch @ .., other_inner, columns])
            if batch == other_batch && inner == other_inner =>
        {
            Ok([batch, &[*rows, *columns]].concat())
        }
        (left, right) => misfit(format!("the shapes {left:?} and {right:?} cannot be multiplied")),
    }
}

pub(crate) fn product(call: &Call) -> Result {
    let left = call.input()?;
    layout::contiguous(left.dtype(), product_shape(left, call.tensor("mat2")?)?)
}

pub(crate) fn added_product(call: &Call) -> Result {
    let (bias, shape) = (call.input()?, product_shape(call.tensor("mat1")?, call.tensor("mat2")?)?);
    layout::stretch(bias.shape(), &shape)?;
    layout::contiguous(bias.dtype(), shape)
}

fn convolution_format(input: &TensorSpec, weight: &TensorSpec) -> MemoryFormat {
    let mut formats = [input, weight].into_iter().map(layout::suggested_format);
    formats.find(|format| *format != MemoryFormat::Contiguous).unwrap_or(MemoryFormat::Contiguous)
}

pub(crate) fn convolution(call: &Call) -> Result {
    let (input, weight) = (call.input()?, call.tensor("weight")?);
    if call.flag("transposed") {
        return Err(InferError::NoRule);
    }
    let ([batch, channels, sizes @ ..], [filters, group_channels, kernel @ ..]) =
        (input.shape(), weight.shape())
    else {
        return misfit("it needs batches and channels");
    };
    if sizes.len() != kernel.len() || group_channels.checked_mul(call.size("groups")?) != Some(*channels) {
        return misfit(format!(
            "a weight of shape {:?} does not suit an input of shape {:?}",
            weight.shape(),
            input.shape()
        ));
    }
    let list = |slot| call.per_dimension(slot, sizes.len(), &[]);
    let (stride, padding, dilation) = (list("stride")?, list("padding")?, list("dilation")?);
    let sizes = (0..sizes.len())
        .map(|dim| windows(sizes[dim], [kernel[dim], stride[dim], padding[dim], dilation[dim]], false));
    let shape = [Ok(*batch), Ok(*filters)].into_iter().chain(sizes).collect::<Result<_>>()?;
    layout::in_format(input.dtype(), shape, convolution_format(input, weight))
}

pub(crate) fn convolution_backward(call: &Call) -> Result {
    let (gradient, input, weight) = (call.input()?, call.tensor("input")?, call.tensor("weight")?);
    let like = |tensor: &TensorSpec| {
        layout::in_format(tensor.dtype(), tensor.shape().to_vec(), convolution_format(input, weight))
    };
    let bias = layout::contiguous(gradient.dtype(), gradient.shape().get(1).copied().into_iter().collect());
    Ok(Type::Tuple(vec![like(input)?, like(weight)?, bias?]))
}
