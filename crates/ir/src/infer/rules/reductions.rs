use crate::DType;
use crate::infer::call::Call;
use crate::infer::error::{Result, misfit};
use crate::infer::promotion::category;
use crate::infer::shapes;
use crate::infer::sizes::{Dim, Sizes};

/// No dimensions, or an empty list, mean all of them. `needs_elements` refuses to reduce an empty one.
fn reduced<S: Sizes>(call: &Call, dtype: DType, needs_elements: bool, sizes: &S) -> Result<S::Output> {
    let (_, shape) = call.shaped_input(sizes)?;
    let dims = if call.has("dim") { call.dims("dim", shape.len())? } else { Vec::new() };
    let is_reduced = |dim: usize| dims.is_empty() || dims.contains(&dim);
    if needs_elements && (0..shape.len()).any(|dim| is_reduced(dim) && shape[dim].size() == 0) {
        return misfit("it cannot reduce an empty dimension");
    }
    let kept = call.flag("keepdim").then_some(S::Dim::ONE);
    let left = |dim: usize| if is_reduced(dim) { kept.clone() } else { Some(shape[dim].clone()) };
    shapes::contiguous::<S>(dtype, (0..shape.len()).filter_map(left).collect())
}

fn accumulator(call: &Call) -> Result<DType> {
    let dtype = call.input()?.dtype();
    Ok(call.dtype_or(if category(dtype) < 2 { DType::I64 } else { dtype }))
}

fn inexact(call: &Call) -> Result<DType> {
    let dtype = call.dtype_or(call.input()?.dtype());
    if category(dtype) < 2 { misfit(format!("it does not work on {dtype}")) } else { Ok(dtype) }
}

pub(super) fn total<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    reduced(call, accumulator(call)?, false, sizes)
}

pub(super) fn mean<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    reduced(call, inexact(call)?, false, sizes)
}

pub(super) fn variance<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    reduced(call, inexact(call)?.real_part(), false, sizes)
}

pub(super) fn variance_and_mean<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    S::tuple([variance(call, sizes), mean(call, sizes)])
}

/// An overload that takes one dimension also gives the position.
pub(super) fn extreme<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let values = reduced(call, call.input()?.dtype(), true, sizes);
    let is_along_one = call.slots().get(1).is_some_and(|dim| dim.type_name() == "int");
    if is_along_one { S::tuple([values, position(call, sizes)]) } else { values }
}

pub(super) fn position<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    reduced(call, DType::I64, true, sizes)
}

pub(super) fn truth<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let dtype = if call.input()?.dtype() == DType::U8 { DType::U8 } else { DType::Bool };
    // Here alone, an empty list means no dimensions.
    if call.has("dim") && call.ints("dim")?.is_empty() {
        return shapes::like_input(call, dtype, sizes);
    }
    reduced(call, dtype, false, sizes)
}

fn along_dim<S: Sizes>(call: &Call, dtype: DType, sizes: &S) -> Result<S::Output> {
    let (_, shape) = call.shaped_input(sizes)?;
    call.dims("dim", shape.len())?;
    shapes::contiguous::<S>(dtype, shape.into_owned())
}

pub(super) fn cumulative<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    along_dim(call, accumulator(call)?, sizes)
}

pub(super) fn running_extreme<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    S::tuple([call.input()?.dtype(), DType::I64].map(|dtype| along_dim(call, dtype, sizes)))
}

pub(super) fn softmax<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    along_dim(call, if call.flag("half_to_float") { DType::F32 } else { inexact(call)? }, sizes)
}

/// The maximum and the sum, each keeping its dimension.
pub(super) fn softmax_statistics<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let (input, mut shape) = call.shaped_input(sizes)?;
    if let Some(dim) = shape.to_mut().get_mut(call.dim("dim", input.shape().len().max(1))?) {
        *dim = S::Dim::ONE;
    }
    S::tuple([(); 2].map(|()| shapes::contiguous::<S>(input.dtype(), shape.to_vec())))
}

pub(super) fn sort<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let input = call.input()?;
    call.dims("dim", input.shape().len())?;
    S::tuple([input.dtype(), DType::I64].map(|dtype| shapes::like_input(call, dtype, sizes)))
}

pub(super) fn top<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let ((input, mut shape), count) = (call.shaped_input(sizes)?, call.size("k")?);
    let dim = shape.to_mut().get_mut(call.dim("dim", input.shape().len().max(1))?);
    let size = dim.as_deref().map_or(1, Dim::size);
    if count > size {
        return misfit(format!("it takes {count} of {size} elements"));
    }
    if let Some(dim) = dim {
        let taken = sizes.open(count);
        sizes.at_most(&taken, dim);
        *dim = taken;
        sizes.spells("k", std::slice::from_ref(dim));
    }
    S::tuple([input.dtype(), DType::I64].map(|dtype| shapes::contiguous::<S>(dtype, shape.to_vec())))
}
