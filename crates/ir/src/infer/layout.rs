//! How PyTorch chooses strides.

use super::error::{Result, misfit};
use crate::{DType, MemoryFormat, TensorSpec};

/// `index` counted from the front, if it is inside `-size..size`.
pub(super) fn wrap(index: i64, size: u64) -> Option<u64> {
    if index < 0 {
        size.checked_sub(index.unsigned_abs())
    } else {
        Some(index as u64).filter(|&index| index < size)
    }
}

pub(super) fn contiguous(dtype: DType, shape: Vec<u64>) -> Result<TensorSpec> {
    Ok(TensorSpec::contiguous(dtype, shape)?)
}

pub(super) fn strided(dtype: DType, shape: Vec<u64>, strides: Vec<u64>, offset: u64) -> Result<TensorSpec> {
    Ok(TensorSpec::strided(dtype, shape, strides, offset)?)
}

/// A tensor without gaps whose dimensions, from the fastest to the slowest, are `order`.
fn dense(dtype: DType, shape: Vec<u64>, order: impl IntoIterator<Item = usize>) -> Result<TensorSpec> {
    let (mut strides, mut step) = (vec![0; shape.len()], 1_u64);
    for dim in order {
        strides[dim] = step;
        step = step.saturating_mul(shape[dim].max(1));
    }
    strided(dtype, shape, strides, 0)
}

fn channels_last_order(rank: usize) -> impl Iterator<Item = usize> {
    [1].into_iter().chain((2..rank).rev()).chain([0])
}

pub(super) fn in_format(dtype: DType, shape: Vec<u64>, format: MemoryFormat) -> Result<TensorSpec> {
    match (format, shape.len()) {
        (MemoryFormat::ChannelsLast, rank @ 4) | (MemoryFormat::ChannelsLast3d, rank @ 5) => {
            dense(dtype, shape, channels_last_order(rank))
        }
        (MemoryFormat::Contiguous | MemoryFormat::Preserve, _) => contiguous(dtype, shape),
        (_, rank) => misfit(format!("{} does not suit {rank} dimensions", format.torch_name())),
    }
}

/// The format that the strides of `tensor` resemble.
pub(super) fn suggested_format(tensor: &TensorSpec) -> MemoryFormat {
    let (shape, strides) = (tensor.shape(), tensor.strides());
    let format = match shape.len() {
        4 => MemoryFormat::ChannelsLast,
        5 => MemoryFormat::ChannelsLast3d,
        _ => return MemoryFormat::Contiguous,
    };
    // A tensor whose other dimensions all have size 1 fits both formats, and counts as contiguous.
    let rises = channels_last_order(shape.len()).try_fold(0, |least, dim| {
        let is_ambiguous = dim == 0 && least == strides[1];
        (shape[dim] > 0 && strides[dim] >= least && !is_ambiguous)
            .then(|| strides[dim].saturating_mul(shape[dim]))
    });
    if strides[1] != 0 && rises.is_some() { format } else { MemoryFormat::Contiguous }
}

fn is_dense_in(tensor: &TensorSpec, order: impl IntoIterator<Item = usize>) -> bool {
    let mut spanning = order.into_iter().filter(|&dim| tensor.shape()[dim] != 1);
    spanning
        .try_fold(1, |step, dim| (tensor.strides()[dim] == step).then(|| step * tensor.shape()[dim]))
        .is_some()
}

/// Whether the elements fill a range of the storage, each once.
fn is_dense(tensor: &TensorSpec) -> bool {
    let mut order: Vec<usize> = (0..tensor.shape().len()).collect();
    order.sort_by_key(|&dim| tensor.strides()[dim]);
    tensor.element_count() == 0 || is_dense_in(tensor, order)
}

pub(super) fn repeats_elements(tensor: &TensorSpec) -> bool {
    tensor.element_count() > 0
        && tensor.shape().iter().zip(tensor.strides()).any(|(&size, &stride)| size > 1 && stride == 0)
}

/// As `torch.empty_like`.
pub(super) fn like(tensor: &TensorSpec, dtype: DType, format: MemoryFormat) -> Result<TensorSpec> {
    let shape = tensor.shape().to_vec();
    match format {
        MemoryFormat::Preserve if is_dense(tensor) => strided(dtype, shape, tensor.strides().to_vec(), 0),
        MemoryFormat::Preserve => following(dtype, shape, &[tensor.strides().to_vec()]),
        format => in_format(dtype, shape, format),
    }
}

/// The strides of `tensor` when stretched to `shape`, which must be possible.
pub(super) fn stretched_strides(tensor: &TensorSpec, shape: &[u64]) -> Vec<u64> {
    let mut strides = vec![0; shape.len()];
    let own = tensor.shape().iter().zip(tensor.strides()).rev();
    for ((stride, size), (own_size, own_stride)) in strides.iter_mut().zip(shape).rev().zip(own) {
        *stride = if size == own_size { *own_stride } else { 0 };
    }
    strides
}

/// The result of a pointwise operator on `operands`, which broadcast to `shape`.
pub(super) fn elementwise(dtype: DType, shape: Vec<u64>, operands: &[&TensorSpec]) -> Result<TensorSpec> {
    if operands
        .iter()
        .all(|operand| operand.shape().len() < 2 || (operand.shape() == shape && operand.is_contiguous()))
    {
        return contiguous(dtype, shape);
    }
    let strides: Vec<_> = operands.iter().map(|operand| stretched_strides(operand, &shape)).collect();
    following(dtype, shape, &strides)
}

/// A dense tensor whose dimensions are ordered as in the first of `strides` that tells two of them apart.
pub(super) fn following(dtype: DType, shape: Vec<u64>, strides: &[Vec<u64>]) -> Result<TensorSpec> {
    let is_slower = |a: usize, b: usize| {
        let mut telling = strides.iter().filter(|strides| strides[a] != 0 && strides[b] != 0);
        telling.find_map(|strides| {
            if strides[a] == strides[b] {
                (shape[a] > shape[b]).then_some(true)
            } else {
                Some(strides[a] > strides[b])
            }
        })
    };
    // The comparison is not transitive, so the result depends on this being an insertion sort.
    let mut order: Vec<usize> = (0..shape.len()).rev().collect();
    for start in 1..order.len() {
        let mut moving = start;
        for before in (0..start).rev() {
            match is_slower(order[before], order[moving]) {
                Some(true) => {
                    order.swap(before, moving);
                    moving = before;
                }
                Some(false) => break,
                None => {}
            }
        }
    }
    dense(dtype, shape, order)
}

/// The strides that show `tensor` in `shape`, which has as many elements, without a copy.
pub(super) fn view_strides(tensor: &TensorSpec, shape: &[u64]) -> Option<Vec<u64>> {
    if tensor.element_count() <= 1 {
        return TensorSpec::contiguous(tensor.dtype(), shape.to_vec())
            .ok()
            .map(|dense| dense.strides().to_vec());
    }
    // Neighbouring dimensions that step evenly form a run; each new dimension must lie inside one.
    let mut runs: Vec<(u64, u64)> = Vec::new();
    for (&size, &stride) in tensor.shape().iter().zip(tensor.strides()).filter(|(size, _)| **size != 1) {
        match runs.last_mut() {
            Some(run) if run.1 == size * stride => *run = (run.0 * size, stride),
            _ => runs.push((size, stride)),
        }
    }
    let (mut left, mut step) = runs.pop()?;
    let mut strides = vec![0; shape.len()];
    for (stride, &size) in strides.iter_mut().zip(shape).rev() {
        if left == 1 && size != 1 {
            (left, step) = runs.pop()?;
        }
        if left % size != 0 {
            return None;
        }
        (*stride, left, step) = (step, left / size, step * size);
    }
    Some(strides)
}
