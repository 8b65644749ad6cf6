use crate::infer::promotion::{category, result_type};
use crate::infer::{Call, Result, Type, layout, misfit};
use crate::{Arg, DType, MemoryFormat, TensorSpec};

fn with_dtype(call: &Call, result: impl Fn(DType) -> Result<DType>) -> Result {
    let (tensors, promoted) = call.operands()?;
    // An operand of another type is cast first, and that copy has no zero strides.
    let cast = |tensor: &TensorSpec| layout::like(tensor, promoted, MemoryFormat::Preserve);
    let casts: Vec<_> = tensors
        .iter()
        .map(|tensor| (tensor.dtype() != promoted).then(|| cast(tensor)).transpose())
        .collect::<Result<_>>()?;
    let mut tensors: Vec<_> = tensors
        .into_iter()
        .zip(&casts)
        .map(|(own, cast)| cast.as_ref().and_then(Type::as_tensor).unwrap_or(own))
        .collect();
    if call.has("condition") {
        tensors.insert(0, call.tensor("condition")?);
        if !matches!(tensors[0].dtype(), DType::Bool | DType::U8) {
            return misfit(format!("the condition is {}, not bool", tensors[0].dtype()));
        }
    }
    layout::elementwise(result(promoted)?, &tensors)
}

pub(crate) fn promoted(call: &Call) -> Result {
    with_dtype(call, Ok)
}

/// Each tensor of a list with one number.
pub(crate) fn each_promoted(call: &Call) -> Result {
    let number = call.number("scalar")?;
    let each = |tensor: &TensorSpec| {
        layout::like(
            tensor,
            result_type(&[tensor], &[number]).unwrap_or(tensor.dtype()),
            MemoryFormat::Preserve,
        )
    };
    call.tensors("self")?.into_iter().flatten().map(each).collect::<Result<_>>().map(Type::Tuple)
}

/// Integers give the default float type.
pub(crate) fn floating(call: &Call) -> Result {
    with_dtype(call, |dtype| Ok(if category(dtype) < 2 { DType::F32 } else { dtype }))
}

pub(crate) fn predicate(call: &Call) -> Result {
    with_dtype(call, |_| Ok(DType::Bool))
}

pub(crate) fn bitwise(call: &Call) -> Result {
    with_dtype(call, |dtype| {
        if category(dtype) < 2 { Ok(dtype) } else { misfit(format!("it does not work on {dtype}")) }
    })
}

pub(crate) fn magnitude(call: &Call) -> Result {
    with_dtype(call, |dtype| Ok(dtype.real_part()))
}

pub(crate) fn division(call: &Call) -> Result {
    if call.has("rounding_mode") { promoted(call) } else { floating(call) }
}

pub(crate) fn masked_fill(call: &Call) -> Result {
    let (input, mask) = (call.input()?, call.tensor("mask")?);
    layout::contiguous(input.dtype(), layout::broadcast([input.shape(), mask.shape()])?)
}

/// A new tensor like the first argument, in the `dtype` and `memory_format` that the call may give.
pub(crate) fn like(call: &Call) -> Result {
    let input = call.input()?;
    layout::like(input, call.dtype_or(input.dtype()), call.memory_format())
}

pub(crate) fn convert(call: &Call) -> Result {
    match call.arg("dtype") {
        Arg::DType(dtype) => layout::like(call.input()?, *dtype, MemoryFormat::Preserve),
        _ => misfit("`dtype` must be a dtype"),
    }
}
