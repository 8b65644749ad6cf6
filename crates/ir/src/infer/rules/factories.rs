use crate::infer::call::Call;
use crate::infer::error::{Result, misfit};
use crate::infer::promotion::of_number;
use crate::infer::sizes::Sizes;
use crate::infer::types::Type;
use crate::infer::{layout, shapes};
use crate::{DType, Scalar, TensorSpec};

pub(super) fn empty<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    shapes::in_format::<S>(
        call.dtype_or(DType::F32),
        sizes.spelled("size", call.sizes("size")?),
        call.memory_format(),
    )
}

pub(super) fn empty_strided(call: &Call) -> Result<Type> {
    let dtype = call.dtype_or(call.try_tensor("self").map_or(DType::F32, TensorSpec::dtype));
    Ok(Type::Tensor(TensorSpec::strided(dtype, call.sizes("size")?, call.sizes("stride")?, 0)?))
}

pub(super) fn full<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let dtype = call.dtype_or(of_number(call.number("fill_value")?));
    shapes::contiguous::<S>(dtype, sizes.spelled("size", call.sizes("size")?))
}

pub(super) fn scalar(call: &Call) -> Result<Type> {
    layout::contiguous(call.dtype_or(DType::F32), Vec::new()).map(Type::Tensor)
}

pub(super) fn iota<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    shapes::contiguous::<S>(call.dtype_or(DType::I64), sizes.spelled("length", vec![call.size("length")?]))
}

pub(super) fn arange(call: &Call) -> Result<Type> {
    let numbers = [call.number("start")?, call.number("end")?, call.number("step")?];
    let dtype = if numbers.iter().any(|number| number.as_i64().is_none()) { DType::F32 } else { DType::I64 };
    let [start, end, step] = numbers.map(Scalar::as_f64);
    match (end - start) / step {
        count if count >= 0.0 && count.is_finite() => {
            layout::contiguous(call.dtype_or(dtype), vec![count.ceil() as u64]).map(Type::Tensor)
        }
        _ => misfit(format!("steps of {step} do not lead from {start} to {end}")),
    }
}

pub(super) fn seeds(call: &Call) -> Result<Type> {
    layout::contiguous(DType::I64, vec![call.size("count")?]).map(Type::Tensor)
}

pub(super) fn lookup_seed(call: &Call) -> Result<Type> {
    match (call.input()?.shape(), call.int("index")?) {
        (&[count], index) if layout::wrap(index, count).is_some() => {
            layout::contiguous(DType::I64, Vec::new()).map(Type::Tensor)
        }
        (shape, index) => misfit(format!("there is no seed {index} in a tensor of shape {shape:?}")),
    }
}

pub(super) fn random_integers<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    shapes::contiguous::<S>(DType::I64, sizes.spelled("size", call.sizes("size")?))
}
