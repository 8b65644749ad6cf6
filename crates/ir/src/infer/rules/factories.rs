use crate::infer::promotion::of_number;
use crate::infer::{Call, Result, Type, layout, misfit};
use crate::{DType, Scalar, TensorSpec};

pub(crate) fn empty(call: &Call) -> Result {
    layout::in_format(call.dtype_or(DType::F32), call.sizes("size")?, call.memory_format())
}

pub(crate) fn empty_strided(call: &Call) -> Result {
    let dtype = call.dtype_or(call.try_tensor("self").map_or(DType::F32, TensorSpec::dtype));
    Ok(Type::Tensor(TensorSpec::strided(dtype, call.sizes("size")?, call.sizes("stride")?, 0)?))
}

pub(crate) fn full(call: &Call) -> Result {
    layout::contiguous(call.dtype_or(of_number(call.number("fill_value")?)), call.sizes("size")?)
}

pub(crate) fn scalar(call: &Call) -> Result {
    layout::contiguous(call.dtype_or(DType::F32), Vec::new())
}

pub(crate) fn iota(call: &Call) -> Result {
    layout::contiguous(call.dtype_or(DType::I64), vec![call.size("length")?])
}

pub(crate) fn arange(call: &Call) -> Result {
    let numbers = [call.number("start")?, call.number("end")?, call.number("step")?];
    let dtype = if numbers.iter().any(|number| number.as_i64().is_none()) { DType::F32 } else { DType::I64 };
    let [start, end, step] = numbers.map(Scalar::as_f64);
    match (end - start) / step {
        count if count >= 0.0 && count.is_finite() => {
            layout::contiguous(call.dtype_or(dtype), vec![count.ceil() as u64])
        }
        _ => misfit(format!("steps of {step} do not lead from {start} to {end}")),
    }
}

pub(crate) fn seeds(call: &Call) -> Result {
    layout::contiguous(DType::I64, vec![call.size("count")?])
}

pub(crate) fn lookup_seed(call: &Call) -> Result {
    match (call.input()?.shape(), call.int("index")?) {
        (&[count], index) if layout::wrap(index, count).is_some() => {
            layout::contiguous(DType::I64, Vec::new())
        }
        (shape, index) => misfit(format!("there is no seed {index} in a tensor of shape {shape:?}")),
    }
}

pub(crate) fn random_integers(call: &Call) -> Result {
    layout::contiguous(DType::I64, call.sizes("size")?)
}
