//! Attributes, methods and arithmetic of tensors.

use std::rc::Rc;

use recanon_ir::{BinaryOp, DType, Device, Generator, MemoryFormat, Scalar};

use super::call::{Arguments, Outcome};
use super::factories;
use super::failure::Failure;
use super::object::Object;
use super::tensor::{Tensor, cast_generator, cast_scalar};
use super::views::{self, Made};

pub(super) fn attribute(tensor: &Rc<Tensor>, name: &str) -> Outcome {
    Ok(match name {
        "shape" => Object::sizes(tensor.layout.shape()),
        "ndim" => Object::int(tensor.layout.shape().len() as i64),
        "dtype" => Object::DType(tensor.layout.dtype()),
        "device" => Object::Device(tensor.storage.device.clone()),
        "data" => Object::Tensor(tensor.clone()),
        "T" | "mT" => call(tensor, name, &mut Arguments::default())?,
        _ => return Err(Failure::Unsupported),
    })
}

pub(super) fn call(tensor: &Rc<Tensor>, name: &str, args: &mut Arguments) -> Outcome {
    let layout = &tensor.layout;
    args.ignore(&["non_blocking", "generator"]);
    match name {
        "detach" | "pin_memory" | "requires_grad_" => {
            args.optional("requires_grad", Object::truth)?;
            Ok(Object::Tensor(tensor.clone()))
        }
        "numel" => Ok(Object::int(layout.element_count() as i64)),
        "dim" => attribute(tensor, "ndim"),
        "size" | "stride" => {
            let all = Object::sizes(if name == "size" { layout.shape() } else { layout.strides() });
            args.optional("dim", Object::as_int)?.map_or(Ok(all.clone()), |dim| all.item(&Object::int(dim)))
        }
        "cpu" => convert(tensor, None, Some(Device::Cpu), None),
        "cuda" => {
            convert(tensor, None, args.optional("device", Object::as_device)?.or(Some(Device::Cuda)), None)
        }
        "to" | "type" | "type_as" => to(tensor, args),
        "clone" => copy(tensor, None, None, factories::format(args)?),
        "contiguous" => {
            convert(tensor, None, None, factories::format(args)?.or(Some(MemoryFormat::Contiguous)))
        }
        "zero_" | "fill_" | "uniform_" | "normal_" | "random_" | "bernoulli_" => refill(tensor, name, args),
        "abs" => magnitude(tensor),
        "add" | "sub" | "mul" | "div" | "gt" | "ge" | "lt" | "le" | "eq" | "ne" => {
            let op =
                BinaryOp::from_name(&format!("operator.{}", if name == "div" { "truediv" } else { name }));
            arithmetic(
                tensor,
                op.ok_or(Failure::Unsupported)?,
                args.required("other", Object::as_scalar)?,
                false,
            )
        }
        "new_zeros" | "new_ones" | "new_empty" | "new_full" => {
            for (keyword, inherited) in
                [("dtype", attribute(tensor, "dtype")?), ("device", attribute(tensor, "device")?)]
            {
                if args.keywords.iter().all(|(given, _)| given != keyword) {
                    args.keywords.push((keyword.into(), inherited));
                }
            }
            factories::call(name.trim_start_matches("new_"), args)
        }
        "byte" => convert(tensor, Some(DType::U8), None, None),
        "char" => convert(tensor, Some(DType::I8), None, None),
        _ if let Some(dtype) = DType::from_name(name) => convert(tensor, Some(dtype), None, None),
        _ => match views::method(layout, name, args)? {
            Made::View(view) => Object::tensor_over(tensor.storage.clone(), view),
            Made::Views(views) => views
                .into_iter()
                .map(|view| Object::tensor_over(tensor.storage.clone(), view))
                .collect::<Outcome<_>>()
                .map(Object::list),
            Made::Copy(copy) => {
                Ok(Object::fresh_tensor(copy, tensor.storage.device.clone(), tensor.generator()))
            }
            Made::Tiled(tiled) => match tensor.generator() {
                Some(Generator::Data(_)) => Err(Failure::Unsupported),
                generator => Ok(Object::fresh_tensor(tiled, tensor.storage.device.clone(), generator)),
            },
        },
    }
}

fn to(tensor: &Rc<Tensor>, args: &mut Arguments) -> Outcome {
    let (mut dtype, mut device) =
        (args.keyword("dtype", Object::as_dtype)?, args.keyword("device", Object::as_device)?);
    for object in args.positional.drain(..) {
        match object {
            Object::DType(given) => dtype = Some(given),
            Object::Tensor(other) => {
                (dtype, device) = (Some(other.layout.dtype()), Some(other.storage.device.clone()))
            }
            other => device = Some(other.as_device().ok_or(Failure::Unsupported)?),
        }
    }
    let format = factories::format(args)?;
    // Unlike `contiguous`, this looks at the strides of size-1 dimensions too.
    let named = format.filter(|format| *format != MemoryFormat::Preserve);
    let wanted = named.map(|format| views::copied(&tensor.layout, None, Some(format))).transpose()?;
    let reorders = wanted.is_some_and(|wanted| wanted.strides() != tensor.layout.strides());
    match args.keyword("copy", Object::truth)?.unwrap_or(false) || reorders {
        true => copy(tensor, dtype, device, format),
        false => convert(tensor, dtype, device, format),
    }
}

/// The tensor itself if it is already as asked, else a copy.
fn convert(
    tensor: &Rc<Tensor>,
    dtype: Option<DType>,
    device: Option<Device>,
    format: Option<MemoryFormat>,
) -> Outcome {
    let layout = &tensor.layout;
    let in_format = match format {
        None | Some(MemoryFormat::Preserve) => true,
        Some(format) => {
            let wanted = views::copied(layout, None, Some(format))?;
            (0..layout.shape().len())
                .all(|dim| layout.shape()[dim] == 1 || layout.strides()[dim] == wanted.strides()[dim])
        }
    };
    let same_device = device.as_ref().is_none_or(|device| *device == tensor.storage.device);
    if in_format && same_device && dtype.is_none_or(|dtype| dtype == layout.dtype()) {
        return Ok(Object::Tensor(tensor.clone()));
    }
    copy(tensor, dtype, device, format)
}

fn copy(
    tensor: &Tensor,
    dtype: Option<DType>,
    device: Option<Device>,
    format: Option<MemoryFormat>,
) -> Outcome {
    let layout = views::copied(&tensor.layout, dtype, format)?;
    let generator = match dtype.filter(|&dtype| dtype != tensor.layout.dtype()) {
        Some(dtype) => cast_generator(tensor.generator(), tensor.layout.dtype(), dtype),
        None => tensor.generator(),
    };
    Ok(Object::fresh_tensor(layout, device.unwrap_or_else(|| tensor.storage.device.clone()), generator))
}

/// Only its sign matters to a kernel, so a folded normal is drawn as a uniform of about its range.
fn magnitude(tensor: &Tensor) -> Outcome {
    let generator = match tensor.generator() {
        None if tensor.layout.dtype().is_float() => Generator::Uniform { low: 0.0, high: 2.0 },
        Some(kept @ (Generator::Uniform { low: 0.0.., .. } | Generator::Index { low: 0.., .. })) => kept,
        _ => return Err(Failure::Unsupported),
    };
    Ok(Object::fresh_tensor(
        views::copied(&tensor.layout, None, None)?,
        tensor.storage.device.clone(),
        Some(generator),
    ))
}

fn refill(tensor: &Rc<Tensor>, name: &str, args: &mut Arguments) -> Outcome {
    let dtype = tensor.layout.dtype();
    let mut real =
        |name: &str, default: f64| args.optional(name, Object::as_real).map(|real| real.unwrap_or(default));
    let generator = match name {
        "uniform_" => Generator::Uniform { low: real("from", 0.0)?, high: real("to", 1.0)? },
        "normal_" => Generator::normal(real("mean", 0.0)?, real("std", 1.0)?),
        "bernoulli_" => real("p", 0.5).map(|_| Generator::Index { low: 0, high: 2 })?,
        "random_" => match (args.required("from", Object::as_int)?, args.optional("to", Object::as_int)?) {
            (low, Some(high)) => Generator::Index { low, high },
            (high, None) => Generator::Index { low: 0, high },
        },
        "fill_" => Generator::Const(args.required("value", Object::as_scalar)?),
        _ => Generator::Const(Scalar::Int(0)),
    };
    // One generator describes a whole storage, so a part can be filled only if nothing else sees the rest.
    if !tensor.fills_storage() && Rc::strong_count(&tensor.storage) > 1 {
        return Err(Failure::Unsupported);
    }
    tensor.storage.generator.replace(cast_generator(Some(generator), dtype, dtype));
    Ok(Object::Tensor(tensor.clone()))
}

/// `tensor op number`, or `number op tensor` if `reversed`: a shift, a scale or a comparison.
pub(super) fn arithmetic(tensor: &Tensor, op: BinaryOp, number: Scalar, reversed: bool) -> Outcome {
    let (from, real) = (tensor.layout.dtype(), number.as_f64());
    let (scale, shift) = match (op.symbol(), reversed) {
        ("+", _) => (1.0, real),
        ("-", false) => (1.0, -real),
        ("-", true) => (-1.0, real),
        ("*", _) => (real, 0.0),
        ("/", false) => (1.0 / real, 0.0),
        ("<" | "<=" | ">" | ">=" | "==" | "!=", _) => (f64::NAN, f64::NAN),
        _ => return Err(Failure::Unsupported),
    };
    let dtype = match number {
        _ if scale.is_nan() => DType::Bool,
        _ if from.is_integer() && op.symbol() != "/" && number.as_i64().is_some() => from,
        _ if from.is_integer() => DType::F32,
        _ if from.is_float() => from,
        _ => return Err(Failure::Unsupported),
    };
    let exact = |value: Scalar| {
        let result = if reversed { op.apply(number, value) } else { op.apply(value, number) };
        result.map(|result| cast_scalar(result, dtype)).ok_or(Failure::Unsupported)
    };
    let ends = |low: f64, high: f64| {
        let (low, high) = (low * scale + shift, high * scale + shift);
        (low.min(high), low.max(high))
    };
    let integers = |low: i64, high: i64| match ends(low as f64, high as f64 - 1.0) {
        (low, last) if dtype.is_integer() => Generator::Index { low: low as i64, high: (last + 1.0) as i64 },
        (low, high) => Generator::Uniform { low, high },
    };
    let generator = match tensor.generator() {
        Some(Generator::Const(value)) => Some(Generator::Const(exact(value)?)),
        Some(Generator::Data(values)) => {
            Some(Generator::Data(values.into_iter().map(exact).collect::<Outcome<_>>()?))
        }
        _ if dtype == DType::Bool => None,
        _ if scale == 0.0 => Some(Generator::Const(cast_scalar(Scalar::Float(shift), dtype))),
        Some(Generator::Index { low, high }) => Some(integers(low, high)),
        Some(Generator::Perm { .. }) => Some(integers(0, tensor.layout.element_count() as i64)),
        Some(Generator::Uniform { low, high }) => {
            let (low, high) = ends(low, high);
            Some(Generator::Uniform { low, high })
        }
        Some(Generator::Normal { mean, deviation, min, max }) => {
            let (min, max) = ends(min, max);
            Some(Generator::Normal {
                mean: mean * scale + shift,
                deviation: deviation * scale.abs(),
                min,
                max,
            })
        }
        None if from.is_float() => Some(Generator::normal(shift, scale.abs())),
        _ => return Err(Failure::Unsupported),
    };
    Ok(Object::fresh_tensor(
        views::copied(&tensor.layout, Some(dtype), None)?,
        tensor.storage.device.clone(),
        generator,
    ))
}
