use crate::infer::promotion::category;
use crate::infer::{Call, Result, Type, layout, misfit};
use crate::{DType, MemoryFormat};

/// No dimensions, or an empty list, mean all of them. `needs_elements` refuses to reduce an empty one.
fn reduced(call: &Call, dtype: DType, needs_elements: bool) -> Result {
    let shape = call.input()?.shape();
    let dims = if call.has("dim") { call.dims("dim", shape.len())? } else { Vec::new() };
    let is_reduced = |dim: usize| dims.is_empty() || dims.contains(&dim);
    if needs_elements && (0..shape.len()).any(|dim| is_reduced(dim) && shape[dim] == 0) {
        return misfit("it cannot reduce an empty dimension");
    }
    let kept = call.flag("keepdim").then_some(1);
    layout::contiguous(
        dtype,
        (0..shape.len()).filter_map(|dim| if is_reduced(dim) { kept } else { Some(shape[dim]) }).collect(),
    )
}

fn accumulator(call: &Call) -> Result<DType> {
    let dtype = call.input()?.dtype();
    Ok(call.dtype_or(if category(dtype) < 2 { DType::I64 } else { dtype }))
}

fn inexact(call: &Call) -> Result<DType> {
    let dtype = call.dtype_or(call.input()?.dtype());
    if category(dtype) < 2 { misfit(format!("it does not work on {dtype}")) } else { Ok(dtype) }
}

pub(crate) fn total(call: &Call) -> Result {
    reduced(call, accumulator(call)?, false)
}

pub(crate) fn mean(call: &Call) -> Result {
    reduced(call, inexact(call)?, false)
}

pub(crate) fn variance(call: &Call) -> Result {
    reduced(call, inexact(call)?.real_part(), false)
}

pub(crate) fn variance_and_mean(call: &Call) -> Result {
    Ok(Type::Tuple(vec![variance(call)?, mean(call)?]))
}

/// An overload that takes one dimension also gives the position.
pub(crate) fn extreme(call: &Call) -> Result {
    let values = reduced(call, call.input()?.dtype(), true)?;
    let is_along_one = call.slots().get(1).is_some_and(|dim| dim.type_name() == "int");
    Ok(if is_along_one { Type::Tuple(vec![values, position(call)?]) } else { values })
}

pub(crate) fn position(call: &Call) -> Result {
    reduced(call, DType::I64, true)
}

pub(crate) fn truth(call: &Call) -> Result {
    let input = call.input()?;
    let dtype = if input.dtype() == DType::U8 { DType::U8 } else { DType::Bool };
    // Here alone, an empty list means no dimensions.
    if call.has("dim") && call.ints("dim")?.is_empty() {
        return layout::like(input, dtype, MemoryFormat::Preserve);
    }
    reduced(call, dtype, false)
}

fn along_dim(call: &Call, dtype: DType) -> Result {
    let shape = call.input()?.shape();
    call.dims("dim", shape.len())?;
    layout::contiguous(dtype, shape.to_vec())
}

pub(crate) fn cumulative(call: &Call) -> Result {
    along_dim(call, accumulator(call)?)
}

pub(crate) fn softmax(call: &Call) -> Result {
    along_dim(call, if call.flag("half_to_float") { DType::F32 } else { inexact(call)? })
}

/// The maximum and the sum, each keeping its dimension.
pub(crate) fn softmax_statistics(call: &Call) -> Result {
    let input = call.input()?;
    let mut shape = input.shape().to_vec();
    shape.get_mut(call.dim("dim", input.shape().len().max(1))?).into_iter().for_each(|size| *size = 1);
    Ok(Type::Tuple(vec![layout::contiguous(input.dtype(), shape)?; 2]))
}

pub(crate) fn sort(call: &Call) -> Result {
    let input = call.input()?;
    call.dims("dim", input.shape().len())?;
    let results = [input.dtype(), DType::I64].map(|dtype| layout::like(input, dtype, MemoryFormat::Preserve));
    Ok(Type::Tuple(results.into_iter().collect::<Result<_>>()?))
}

pub(crate) fn top(call: &Call) -> Result {
    let (input, count) = (call.input()?, call.size("k")?);
    let mut shape = input.shape().to_vec();
    let size = shape
        .get_mut(call.dim("dim", input.shape().len().max(1))?)
        .map_or(1, |size| std::mem::replace(size, count));
    if count > size {
        return misfit(format!("it takes {count} of {size} elements"));
    }
    Ok(Type::Tuple(vec![
        layout::contiguous(input.dtype(), shape.clone())?,
        layout::contiguous(DType::I64, shape)?,
    ]))
}
