//! The `T(..)` and `S(..)` notation of `shapes.txt` and `_shapes_config`.

use recanon_ir::{DType, Generator, InputSpec, TensorSpec};

use super::call::{Arguments, Outcome};
use super::failure::Failure;
use super::object::Object;

pub(super) fn call(name: &str, args: &mut Arguments) -> Outcome {
    let spec = match name {
        "T" => InputSpec::Tensor(tensor(args)?),
        "S" => InputSpec::Shape(args.required("dims", Object::as_ints)?),
        "Sc" => InputSpec::Scalar(args.required("value", Object::as_scalar)?),
        _ => return generator(name, args).map(Object::Generator),
    };
    Ok(Object::Spec(spec.into()))
}

fn generator(name: &str, args: &mut Arguments) -> Outcome<Generator> {
    Ok(match name {
        "Index" => {
            let high = args.required("high", Object::as_int)?;
            Generator::Index { low: args.optional("low", Object::as_int)?.unwrap_or(0), high }
        }
        "Perm" => Generator::Perm { size: args.optional("size", Object::as_size)? },
        "Offsets" => Generator::Offsets { high: args.required("high", Object::as_int)? },
        _ => return Err(Failure::Unsupported),
    })
}

fn tensor(args: &mut Arguments) -> Outcome<TensorSpec> {
    let shape = args.required("shape", Object::as_sizes)?;
    let dtype =
        args.required("dtype", |object| object.as_dtype().or_else(|| DType::from_name(object.as_str()?)))?;
    let mut tensor = match args.optional("stride", Object::as_sizes)?.filter(|strides| !strides.is_empty()) {
        Some(strides) => TensorSpec::strided(dtype, shape, strides, 0)?,
        None => TensorSpec::contiguous(dtype, shape)?,
    };
    let max = args.optional("max", Object::as_size)?;
    let given = args.optional("gen", |object| match object {
        Object::Generator(generator) => Some(generator.clone()),
        _ => None,
    })?;
    let is_permutation = |object: &Object| Some(object.as_str()? == "permutation");
    let permuted = args.optional("constraint", is_permutation)?.or(args.optional("index", is_permutation)?);
    tensor.generator = given.or(match permuted {
        Some(true) => Some(Generator::Perm { size: max }),
        _ => max.map(|high| Generator::Index { low: 0, high: high as i64 }),
    });
    Ok(tensor)
}

/// The items of a signature, in the labelled form or in the counted one, `((items), {})`.
pub(super) fn items(signature: &Object) -> Vec<Object> {
    let signature = match signature.as_items() {
        Some([arguments, Object::Dict(keywords)]) if keywords.is_empty() => arguments,
        _ => signature,
    };
    // Scalars have no notation that the public harness reads, so they are written as its own dicts.
    let unwrapped = |item: &Object| match item.item(&Object::Str("value".into())) {
        Ok(Object::Scalar(value)) => Object::Spec(InputSpec::Scalar(value).into()),
        _ => item.clone(),
    };
    signature.as_items().unwrap_or(std::slice::from_ref(signature)).iter().map(unwrapped).collect()
}
