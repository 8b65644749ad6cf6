use crate::infer::call::Call;
use crate::infer::error::{Result, misfit};
use crate::infer::promotion::{category, result_type};
use crate::infer::sizes::{Numbers, Sizes};
use crate::infer::types::Type;
use crate::infer::{layout, shapes};
use crate::{Arg, DType, MemoryFormat, TensorSpec};

fn with_dtype<S: Sizes>(
    call: &Call,
    sizes: &mut S,
    result: impl Fn(DType) -> Result<DType>,
) -> Result<S::Output> {
    let (mut tensors, promoted) = call.operands()?;
    // An operand of another type is cast first, and that copy has no zero strides.
    let cast = |tensor: &TensorSpec| layout::like(tensor, promoted, MemoryFormat::Preserve);
    let is_cast = |tensor: &TensorSpec| tensor.dtype() != promoted;
    let casts: Vec<_> = tensors.iter().filter(|it| is_cast(it)).map(|it| cast(it)).collect::<Result<_>>()?;
    tensors.iter_mut().filter(|it| is_cast(it)).zip(&casts).for_each(|(own, cast)| *own = cast);
    if call.has("condition") {
        tensors.insert(0, call.tensor("condition")?);
        if !matches!(tensors[0].dtype(), DType::Bool | DType::U8) {
            return misfit(format!("the condition is {}, not bool", tensors[0].dtype()));
        }
    }
    let (dtype, mut shape) = (result(promoted)?, Vec::new());
    for (_, arg) in call.args().filter(|(slot, _)| slot.is_promoted() || slot.name() == "condition") {
        if let Some((_, own)) = call.try_shaped(arg, sizes) {
            shapes::broadcast(&mut shape, &own, sizes)?;
        }
    }
    S::tensor(shape.into(), |shape| layout::elementwise(dtype, shape.into(), &tensors))
}

pub(super) fn promoted<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    with_dtype(call, sizes, Ok)
}

/// Each tensor of a list with one number.
pub(super) fn each_promoted(call: &Call) -> Result<Type> {
    let number = call.number("scalar")?;
    let each = |tensor: &TensorSpec| {
        let dtype = result_type(&[tensor], &[number]).unwrap_or(tensor.dtype());
        layout::like(tensor, dtype, MemoryFormat::Preserve).map(Type::Tensor)
    };
    Numbers::tuple(call.tensors("self", &Numbers)?.into_iter().flatten().map(|(tensor, _)| each(tensor)))
}

/// Integers give the default float type.
pub(super) fn floating<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    with_dtype(call, sizes, |dtype| Ok(if category(dtype) < 2 { DType::F32 } else { dtype }))
}

/// A complex tensor from two real ones.
pub(super) fn of_parts<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    with_dtype(call, sizes, |dtype| match dtype {
        DType::F16 => Ok(DType::C32),
        DType::F32 => Ok(DType::C64),
        DType::F64 => Ok(DType::C128),
        _ => misfit(format!("it does not work on {dtype}")),
    })
}

pub(super) fn predicate<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    with_dtype(call, sizes, |_| Ok(DType::Bool))
}

pub(super) fn bitwise<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    with_dtype(call, sizes, |dtype| {
        if category(dtype) < 2 { Ok(dtype) } else { misfit(format!("it does not work on {dtype}")) }
    })
}

pub(super) fn magnitude<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    with_dtype(call, sizes, |dtype| Ok(dtype.real_part()))
}

pub(super) fn division<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    if call.has("rounding_mode") { promoted(call, sizes) } else { floating(call, sizes) }
}

pub(super) fn masked_fill<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let ((input, shape), (_, mask)) = (call.shaped_input(sizes)?, call.shaped("mask", sizes)?);
    let mut shape = shape.into_owned();
    shapes::broadcast(&mut shape, &mask, sizes)?;
    shapes::contiguous::<S>(input.dtype(), shape)
}

/// A new tensor like the first argument, in the `dtype` and `memory_format` that the call may give.
pub(super) fn like<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    let (input, shape) = call.shaped_input(sizes)?;
    S::tensor(shape, |_| layout::like(input, call.dtype_or(input.dtype()), call.memory_format()))
}

pub(super) fn convert<S: Sizes>(call: &Call, sizes: &mut S) -> Result<S::Output> {
    match call.arg("dtype") {
        Arg::DType(dtype) => shapes::like_input(call, *dtype, sizes),
        _ => misfit("`dtype` must be a dtype"),
    }
}
