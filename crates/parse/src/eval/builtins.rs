//! Python's own constants, functions and operators, and the few of PyTorch that make no tensor.

use recanon_ir::{BinaryOp, DType, Device, MemoryFormat, NumberFunction, Scalar};

use super::call::{Arguments, Outcome};
use super::failure::Failure;
use super::object::{MAX_ITEMS, Object};
use super::{factories, methods};

pub(super) fn constant(name: &str) -> Option<Object> {
    let real = |value: f64| Some(Object::Scalar(Scalar::Float(value)));
    match name {
        "inf" | "math.inf" | "torch.inf" => real(f64::INFINITY),
        "nan" | "math.nan" | "torch.nan" => real(f64::NAN),
        "math.pi" | "torch.pi" => real(std::f64::consts::PI),
        "math.e" | "torch.e" => real(std::f64::consts::E),
        "bool" => Some(Object::DType(DType::Bool)),
        "int" => Some(Object::DType(DType::I64)),
        "float" => Some(Object::DType(DType::F64)),
        "torch.strided" => Some(Object::Strided),
        _ => {
            let name = name.strip_prefix("torch.")?;
            DType::from_name(name)
                .map(Object::DType)
                .or_else(|| MemoryFormat::from_name(name).map(Object::MemoryFormat))
        }
    }
}

pub(super) fn call(name: &str, args: &mut Arguments) -> Outcome {
    let any = |object: &Object| Some(object.clone());
    match name {
        "device" | "torch.device" => {
            let device = args.required("type", Object::as_device)?;
            args.optional("index", Object::as_int)?;
            Ok(Object::Device(device))
        }
        "torch.set_default_dtype" if args.required("d", Object::as_dtype)? == DType::F32 => Ok(Object::None),
        "torch.cuda.is_available" => Ok(Object::Scalar(Scalar::Bool(true))),
        "torch.cuda.current_device" => Ok(Object::Device(Device::Cuda)),
        "torch.manual_seed"
        | "torch.cuda.manual_seed"
        | "torch.cuda.manual_seed_all"
        | "torch.Generator"
        | "torch.no_grad"
        | "print" => {
            *args = Arguments::default();
            Ok(Object::None)
        }
        "torch.nn.Parameter" | "Parameter" => {
            args.ignore(&["requires_grad"]);
            args.required("data", any)
        }
        "list" | "tuple" | "torch.Size" => {
            let items = args.optional("iterable", |object| object.as_items().map(<[Object]>::to_vec))?;
            Ok(Object::list(items.unwrap_or_default()))
        }
        "dict" => Ok(Object::Dict(
            args.keywords.drain(..).map(|(key, value)| (key.into(), value)).collect::<Vec<_>>().into(),
        )),
        "len" => args.required("obj", |object| Some(Object::int(object.as_items()?.len() as i64))),
        "range" => range(args),
        "float" => {
            let real = args
                .required("x", |object| object.as_real().or_else(|| object.as_str()?.trim().parse().ok()))?;
            Ok(Object::Scalar(Scalar::Float(real)))
        }
        "math.prod" => {
            let product = args.spread("iterable", Object::as_ints)?.into_iter().try_fold(1, i64::checked_mul);
            product.map(Object::int).ok_or(Failure::Unsupported)
        }
        // What a script does only for a reader that makes real tensors changes no description.
        "hasattr" if let Some(Object::Reader) = args.positional.front() => {
            *args = Arguments::default();
            Ok(Object::Scalar(Scalar::Bool(false)))
        }
        _ if let Some(function) = NumberFunction::from_name(name) => {
            let numbers = args.spread("x", |list| {
                list.as_items()?.iter().map(Object::as_scalar).collect::<Option<Vec<_>>>()
            })?;
            function.apply(&numbers).map(Object::Scalar).ok_or(Failure::Unsupported)
        }
        // Most methods are also functions that take the tensor first.
        _ if let Some(method) = name.strip_prefix("torch.").filter(|name| !name.ends_with("_like"))
            && let Some(tensor) = args.positional.front().and_then(Object::as_tensor) =>
        {
            args.positional.pop_front();
            methods::call(&tensor, method, args)
        }
        _ => factories::call(name.strip_prefix("torch.").unwrap_or(name), args),
    }
}

fn range(args: &mut Arguments) -> Outcome {
    let (start, stop, step) = match args.spread("stop", Object::as_ints)?[..] {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [start, stop, step] if step != 0 => (start, stop, step),
        _ => return Err(Failure::Unsupported),
    };
    let values = std::iter::successors(Some(start), |value| value.checked_add(step));
    let values = values.take_while(|&value| if step > 0 { value < stop } else { value > stop });
    Ok(Object::list(values.take(MAX_ITEMS + 1).map(Object::int).collect()))
}

pub(crate) fn negate(value: Scalar) -> Option<Scalar> {
    match value {
        Scalar::Float(real) => Some(Scalar::Float(-real)),
        exact => exact.as_i64()?.checked_neg().map(Scalar::Int),
    }
}

pub(super) fn binary(op: BinaryOp, left: &Object, right: &Object) -> Outcome {
    match (left, op.symbol(), right) {
        (Object::Scalar(left), _, Object::Scalar(right)) => {
            let result = op.apply(*left, *right).map(Object::Scalar);
            result
                .ok_or_else(|| Failure::Invalid("the result is undefined or does not fit in 64 bits".into()))
        }
        (Object::Tensor(tensor), _, Object::Scalar(number)) => {
            methods::arithmetic(tensor, op, *number, false)
        }
        (Object::Scalar(number), _, Object::Tensor(tensor)) => methods::arithmetic(tensor, op, *number, true),
        (Object::List(left), "+", Object::List(right)) => {
            Ok(Object::list([&left.items[..], &right.items[..]].concat()))
        }
        (Object::List(list), "*", count) | (count, "*", Object::List(list))
            if let Some(count) = count.as_size() =>
        {
            let length = list.items.len().saturating_mul(count as usize).min(MAX_ITEMS + 1);
            Ok(Object::list(list.items.iter().cycle().take(length).cloned().collect()))
        }
        (Object::Str(left), "==" | "!=", Object::Str(right)) => {
            Ok(Object::Scalar(Scalar::Bool((left == right) == (op.symbol() == "=="))))
        }
        _ => Err(Failure::Unsupported),
    }
}
