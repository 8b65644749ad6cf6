//! The functions of PyTorch that make tensors.

use recanon_ir::{DType, Device, Generator, Scalar, TensorSpec};

use super::call::{Arguments, Outcome};
use super::failure::Failure;
use super::object::Object;
use super::tensor::{MAX_EXACT_VALUES, cast_generator, cast_scalar};
use super::views;

/// The most elements of a computed tensor, such as a range, that are kept as exact values.
const MAX_SPELLED_OUT: u64 = 4096;

pub(super) fn call(name: &str, args: &mut Arguments) -> Outcome {
    args.ignore(&["requires_grad", "pin_memory", "generator", "layout"]);
    if let Some(family) = name.strip_suffix("_like") {
        let like = args.required("input", Object::as_tensor)?;
        let generator = if family == "randint" { bounds(args, 0)? } else { fill(family, args)? };
        let layout = views::copied(&like.layout, args.keyword("dtype", Object::as_dtype)?, format(args)?)?;
        let device =
            args.keyword("device", Object::as_device)?.unwrap_or_else(|| like.storage.device.clone());
        return Ok(filled(layout, device, generator));
    }
    let (shape, generator, natural_dtype) = match name {
        "randn" | "rand" | "empty" | "zeros" | "ones" => {
            (args.spread("size", Object::as_sizes)?, fill(name, args)?, DType::F32)
        }
        "full" => {
            let (shape, value) =
                (args.required("size", Object::as_sizes)?, args.required("fill_value", Object::as_scalar)?);
            (shape, Some(Generator::Const(value)), dtype_of(&[value]))
        }
        "normal" => {
            let generator = Generator::normal(
                args.required("mean", Object::as_real)?,
                args.required("std", Object::as_real)?,
            );
            (args.required("size", Object::as_sizes)?, Some(generator), DType::F32)
        }
        "randint" => {
            let generator =
                bounds(args, usize::from(!args.keywords.iter().any(|(keyword, _)| keyword == "size")))?;
            (args.required("size", Object::as_sizes)?, generator, DType::I64)
        }
        "randperm" => {
            let size = args.required("n", Object::as_size)?;
            (vec![size], Some(Generator::Perm { size: Some(size) }), DType::I64)
        }
        "arange" => arange(args)?,
        "linspace" => {
            let (low, high) =
                (args.required("start", Object::as_real)?, args.required("end", Object::as_real)?);
            let count = args.required("steps", Object::as_size)?;
            let nth =
                |index: u64| Scalar::Float(low + (high - low) * index as f64 / (count.max(2) - 1) as f64);
            let exact = (count <= MAX_SPELLED_OUT).then(|| Generator::Data((0..count).map(nth).collect()));
            (
                vec![count],
                exact.or(Some(Generator::Uniform { low: low.min(high), high: low.max(high) })),
                DType::F32,
            )
        }
        "eye" => {
            let rows = args.required("n", Object::as_size)?;
            let columns = args.optional("m", Object::as_size)?.unwrap_or(rows);
            let count = rows
                .checked_mul(columns)
                .filter(|&count| count <= MAX_SPELLED_OUT)
                .ok_or(Failure::Unsupported)?;
            let values = (0..count).map(|index| Scalar::Int((index / columns == index % columns).into()));
            (vec![rows, columns], Some(Generator::Data(values.collect())), DType::F32)
        }
        "tensor" | "as_tensor" | "scalar_tensor" => literal(name, args)?,
        "empty_strided" | "rand_strided" | "_dynamo.testing.rand_strided" => return strided(name, args),
        _ => return Err(Failure::Unsupported),
    };
    let dtype = args.keyword("dtype", Object::as_dtype)?.unwrap_or(natural_dtype);
    let mut layout = TensorSpec::contiguous(dtype, shape)?;
    if let Some(format) = format(args)? {
        layout = views::copied(&layout, None, Some(format))?;
    }
    Ok(filled(
        layout,
        args.keyword("device", Object::as_device)?.unwrap_or(args.default_device.clone()),
        generator,
    ))
}

pub(super) fn format(args: &mut Arguments) -> Outcome<Option<recanon_ir::MemoryFormat>> {
    args.keyword("memory_format", |object| match object {
        Object::MemoryFormat(format) => Some(*format),
        _ => None,
    })
}

fn filled(layout: TensorSpec, device: Device, generator: Option<Generator>) -> Object {
    let generator =
        generator.and_then(|generator| cast_generator(Some(generator), layout.dtype(), layout.dtype()));
    Object::fresh_tensor(layout, device, generator)
}

fn fill(family: &str, args: &mut Arguments) -> Outcome<Option<Generator>> {
    Ok(match family {
        "randn" | "empty" => None,
        "rand" => Some(Generator::Uniform { low: 0.0, high: 1.0 }),
        "zeros" => Some(Generator::Const(Scalar::Int(0))),
        "ones" => Some(Generator::Const(Scalar::Int(1))),
        "full" => Some(Generator::Const(args.required("fill_value", Object::as_scalar)?)),
        _ => return Err(Failure::Unsupported),
    })
}

/// `[low,] high`, followed by `others` more positional arguments.
fn bounds(args: &mut Arguments, others: usize) -> Outcome<Option<Generator>> {
    let high_by_name = args.keywords.iter().any(|(keyword, _)| keyword == "high");
    let low = if args.positional.len() + usize::from(high_by_name) >= 2 + others {
        args.optional("low", Object::as_int)?
    } else {
        args.keyword("low", Object::as_int)?
    };
    let (low, high) = (low.unwrap_or(0), args.required("high", Object::as_int)?);
    if low >= high {
        return Err(Failure::Invalid(format!("no integer is in [{low}, {high})")));
    }
    Ok(Some(Generator::Index { low, high }))
}

fn dtype_of(values: &[Scalar]) -> DType {
    if values.is_empty() || values.iter().any(|value| matches!(value, Scalar::Float(_))) {
        DType::F32
    } else if values.iter().all(|value| matches!(value, Scalar::Bool(_))) {
        DType::Bool
    } else {
        DType::I64
    }
}

type Contents = (Vec<u64>, Option<Generator>, DType);

fn arange(args: &mut Arguments) -> Outcome<Contents> {
    let first = args.optional("start", Object::as_scalar)?;
    let (start, end) = match (first, args.optional("end", Object::as_scalar)?) {
        (Some(start), Some(end)) => (start, end),
        (Some(end), None) | (None, Some(end)) => (Scalar::Int(0), end),
        (None, None) => return Err(Failure::Invalid("the argument `end` is missing".into())),
    };
    let step = args.optional("step", Object::as_scalar)?.unwrap_or(Scalar::Int(1));
    let dtype = dtype_of(&[start, end, step]);
    let [start, end, step] = [start, end, step].map(Scalar::as_f64);
    let count = ((end - start) / step).ceil() as u64;
    let nth = |index: u64| start + step * index as f64;
    let (low, high) = (start.min(nth(count.saturating_sub(1))), start.max(nth(count.saturating_sub(1))));
    let generator = if count <= MAX_SPELLED_OUT {
        Generator::Data((0..count).map(|index| cast_scalar(Scalar::Float(nth(index)), dtype)).collect())
    } else if dtype.is_float() {
        Generator::Uniform { low, high }
    } else if (start, step) == (0.0, 1.0) {
        Generator::Perm { size: Some(count) }
    } else {
        Generator::Index { low: low as i64, high: (high as i64).saturating_add(1) }
    };
    Ok((vec![count], Some(generator), dtype))
}

fn literal(name: &str, args: &mut Arguments) -> Outcome<Contents> {
    let mut level = vec![args.required("data", |object| Some(object.clone()))?];
    let mut shape = Vec::new();
    while let Some(size) = level.first().and_then(Object::as_items).map(<[Object]>::len) {
        let rows: Option<Vec<_>> =
            level.iter().map(|row| row.as_items().filter(|row| row.len() == size)).collect();
        level = rows.ok_or_else(|| Failure::Invalid("the rows differ in length".into()))?.concat();
        shape.push(size as u64);
    }
    let values: Vec<Scalar> =
        level.iter().map(Object::as_scalar).collect::<Option<_>>().ok_or(Failure::Unsupported)?;
    if values.len() as u64 > MAX_EXACT_VALUES {
        return Err(Failure::Invalid(format!(
            "a literal tensor may have at most {MAX_EXACT_VALUES} elements"
        )));
    }
    let dtype = if name == "scalar_tensor" { DType::F32 } else { dtype_of(&values) };
    let generator = match values.first() {
        Some(&first) if values.iter().all(|&value| value == first) => Some(Generator::Const(first)),
        Some(_) => Some(Generator::Data(values)),
        None => None,
    };
    Ok((shape, generator, dtype))
}

fn strided(name: &str, args: &mut Arguments) -> Outcome {
    let (shape, strides) =
        (args.required("size", Object::as_sizes)?, args.required("stride", Object::as_sizes)?);
    let dtype = args.optional("dtype", Object::as_dtype)?.unwrap_or(DType::F32);
    let device = args.optional("device", Object::as_device)?.unwrap_or(Device::Cpu);
    args.optional("extra_size", Object::as_size)?;
    // Inductor's helper draws only floats; everything else is zero, which is always a valid index.
    let zeros = (name != "empty_strided" && !dtype.is_float()).then_some(Generator::Const(Scalar::Int(0)));
    Ok(filled(TensorSpec::strided(dtype, shape, strides, 0)?, device, zeros))
}
