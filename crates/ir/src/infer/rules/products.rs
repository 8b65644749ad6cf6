//! Matrix products and convolutions, which whole graphs have.

use super::pooling::windows;
use crate::infer::call::Call;
use crate::infer::error::{InferError, Result, misfit};
use crate::infer::sizes::{Dim, Numbers, Sizes};
use crate::infer::types::Type;
use crate::infer::{layout, shapes};
use crate::{MemoryFormat, TensorSpec};

fn product_shape<S: Sizes>(call: &Call, left: &str, sizes: &mut S) -> Result<Vec<S::Dim>> {
    let ((left, left_shape), (right, right_shape)) = (call.shaped(left, sizes)?, call.shaped("mat2", sizes)?);
    if left.dtype() != right.dtype() {
        return misfit(format!("it multiplies {} by {}", left.dtype(), right.dtype()));
    }
    if let ([batch @ .., rows, inner], [other_batch @ .., other_inner, columns]) =
        (&*left_shape, &*right_shape)
        && inner.size() == other_inner.size()
    {
        sizes.unify(inner, other_inner);
        if shapes::unify_all(batch, other_batch, sizes) {
            return Ok([batch, &[rows.clone(), columns.clone()]].concat());
        }
    }
    misfit(format!("the shapes {left_shape:?} and {right_shape:?} cannot be multiplied"))
}

pub(super) fn product<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    shapes::contiguous::<S>(call.input()?.dtype(), product_shape(call, "self", sizes)?)
}

pub(super) fn added_product<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let ((bias, own), shape) = (call.shaped_input(sizes)?, product_shape(call, "mat1", sizes)?);
    shapes::contiguous::<S>(bias.dtype(), shapes::stretch(&own, &shape, sizes)?)
}

fn convolution_format(input: &TensorSpec, weight: &TensorSpec) -> MemoryFormat {
    let mut formats = [input, weight].into_iter().map(layout::suggested_format);
    formats.find(|format| *format != MemoryFormat::Contiguous).unwrap_or(MemoryFormat::Contiguous)
}

pub(super) fn convolution<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let ((input, input_shape), (weight, weight_shape)) =
        (call.shaped_input(sizes)?, call.shaped("weight", sizes)?);
    if call.flag("transposed") {
        return Err(InferError::NoRule);
    }
    let ([batch, channels, image @ ..], [filters, group_channels, kernel @ ..]) =
        (&*input_shape, &*weight_shape)
    else {
        return misfit("it needs batches and channels");
    };
    if image.len() != kernel.len()
        || group_channels.size().checked_mul(call.size("groups")?) != Some(channels.size())
    {
        return misfit(format!(
            "a weight of shape {weight_shape:?} does not suit an input of shape {input_shape:?}"
        ));
    }
    let groups = sizes.open(call.size("groups")?);
    let group_filters = sizes.open(filters.size().checked_div(groups.size()).unwrap_or(0));
    sizes.spells("groups", std::slice::from_ref(&groups));
    sizes.unify(filters, &groups.clone().times(&group_filters));
    sizes.unify(channels, &groups.times(group_channels));
    if let Some((_, bias)) = call.try_shaped(call.arg("bias"), sizes) {
        bias.iter().take(1).for_each(|length| sizes.unify(length, filters));
    }
    image.iter().chain(kernel).for_each(|dim| sizes.fix(dim));

    let list = |slot| call.per_dimension(slot, image.len(), &[]);
    let (stride, padding, dilation) = (list("stride")?, list("padding")?, list("dilation")?);
    let mut shape = vec![batch.clone(), filters.clone()];
    for dim in 0..image.len() {
        let window = [kernel[dim].size(), stride[dim], padding[dim], dilation[dim]];
        shape.push(sizes.fixed(windows(image[dim].size(), window, false)?));
    }
    shapes::in_format::<S>(input.dtype(), shape, convolution_format(input, weight))
}

pub(super) fn convolution_backward(call: &Call) -> Result<Type> {
    let (gradient, input, weight) = (call.input()?, call.tensor("input")?, call.tensor("weight")?);
    let like = |tensor: &TensorSpec| {
        layout::in_format(tensor.dtype(), tensor.shape().to_vec(), convolution_format(input, weight))
    };
    let bias = layout::contiguous(gradient.dtype(), gradient.shape().get(1).copied().into_iter().collect());
    Numbers::tuple([like(input), like(weight), bias].map(|result| result.map(Type::Tensor)))
}
