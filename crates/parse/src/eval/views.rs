//! The layouts that views and copies have. Each method is put as an operator to the shape rules.

use recanon_ir::operator::{Assembly, Copying, View};
use recanon_ir::{
    Arg, DType, InputSpec, Inputs, MemoryFormat, Node, Op, Operator, Scalar, TensorSpec, Type, Types, Value,
};

use super::call::{Arguments, Outcome};
use super::failure::Failure;
use super::object::Object;

fn int(value: i64) -> Arg {
    Arg::Scalar(Scalar::Int(value))
}

fn infer(layout: &TensorSpec, op: Op, args: Vec<Arg>, kwargs: Vec<(&str, Arg)>) -> Outcome<Type> {
    let mut node = Node::new("", op, [vec![Arg::Value(Value::Param(0))], args].concat());
    node.kwargs = kwargs.into_iter().map(|(name, arg)| (name.into(), arg)).collect();
    let inputs = Inputs::new(vec![InputSpec::Tensor(layout.clone())], Vec::new())?;
    Types::of_call(&node, &inputs).map_err(|error| Failure::Invalid(error.to_string()))
}

fn tensor(inferred: Type) -> Outcome<TensorSpec> {
    inferred.as_tensor().cloned().ok_or(Failure::Unsupported)
}

fn apply(layout: &TensorSpec, operator: impl Into<Operator>, args: Vec<Arg>) -> Outcome<TensorSpec> {
    tensor(infer(layout, Op::of(operator), args, Vec::new())?)
}

/// The layout of `layout.to(dtype, memory_format=format, copy=True)`.
pub(super) fn copied(
    layout: &TensorSpec,
    dtype: Option<DType>,
    format: Option<MemoryFormat>,
) -> Outcome<TensorSpec> {
    let kwargs = [
        dtype.map(|dtype| ("dtype", Arg::DType(dtype))),
        format.map(|format| ("memory_format", Arg::MemoryFormat(format))),
    ];
    tensor(infer(layout, Op::of(Copying::ToCopy), Vec::new(), kwargs.into_iter().flatten().collect())?)
}

/// What a method gives.
pub(super) enum Made {
    View(TensorSpec),
    Views(Vec<TensorSpec>),
    /// The same elements in the same order, in a storage of their own.
    Copy(TensorSpec),
    /// The elements several times over.
    Tiled(TensorSpec),
}

pub(super) fn method(layout: &TensorSpec, name: &str, args: &mut Arguments) -> Outcome<Made> {
    let like = |object: &Object| {
        object.as_tensor().and_then(|tensor| Object::sizes(tensor.layout.shape()).as_ints())
    };
    let view = match name {
        "as_strided" => {
            let (shape, strides) =
                (args.required("size", Object::as_sizes)?, args.required("stride", Object::as_sizes)?);
            let offset = args.optional("storage_offset", Object::as_size)?.unwrap_or(layout.offset());
            TensorSpec::strided(layout.dtype(), shape, strides, offset)?
        }
        "view" if let Some(dtype) = args.positional.front().and_then(Object::as_dtype) => {
            args.positional.pop_front();
            apply(layout, View::ViewDtype, vec![Arg::DType(dtype)])?
        }
        "view" => apply(layout, View::View, vec![Arg::ints(&args.spread("size", Object::as_ints)?)])?,
        "reshape" => return reshape(layout, &args.spread("shape", Object::as_ints)?),
        "view_as" | "reshape_as" => return reshape(layout, &args.required("other", like)?),
        "flatten" => return flatten(layout, args),
        "expand" | "broadcast_to" => {
            apply(layout, View::Expand, vec![Arg::ints(&args.spread("size", Object::as_ints)?)])?
        }
        "expand_as" => apply(layout, View::Expand, vec![Arg::ints(&args.required("other", like)?)])?,
        "permute" => apply(layout, View::Permute, vec![Arg::ints(&args.spread("dims", Object::as_ints)?)])?,
        "T" => apply(
            layout,
            View::Permute,
            vec![Arg::ints(&(0..layout.shape().len() as i64).rev().collect::<Vec<_>>())],
        )?,
        "mT" => apply(layout, View::Transpose, vec![int(-2), int(-1)])?,
        "narrow" => {
            let (dim, start) =
                (args.required("dim", Object::as_int)?, args.required("start", Object::as_int)?);
            let end = start.saturating_add(args.required("length", Object::as_int)?);
            apply(
                layout,
                View::Slice,
                vec![int(dim), int(start), if start < 0 && end == 0 { Arg::None } else { int(end) }],
            )?
        }
        "repeat" => {
            return apply(
                layout,
                Assembly::Repeat,
                vec![Arg::ints(&args.spread("repeats", Object::as_ints)?)],
            )
            .map(Made::Tiled);
        }
        "chunk" => {
            let (chunks, dim) = (
                args.required("chunks", Object::as_size)?,
                args.optional("dim", Object::as_int)?.unwrap_or(0),
            );
            let size =
                apply(layout, View::Transpose, vec![int(0), int(dim)])?.shape().first().copied().unwrap_or(1);
            return made(infer(
                layout,
                Op::of(View::Split),
                vec![int(size.div_ceil(chunks.max(1)) as i64), int(dim)],
                Vec::new(),
            )?);
        }
        _ => return with_operators_arguments(layout, name, args),
    };
    Ok(Made::View(view))
}

/// The methods whose arguments are just those of an operator.
fn with_operators_arguments(layout: &TensorSpec, name: &str, args: &mut Arguments) -> Outcome<Made> {
    let first = args.positional.front().or(args.keywords.first().map(|(_, value)| value));
    let is_list = first.map(|first| first.as_items().is_some());
    let op = match (name, is_list) {
        ("t", _) => Op::of(View::T),
        ("unsqueeze", _) => Op::of(View::Unsqueeze),
        ("diagonal", _) => Op::of(View::Diagonal),
        ("unfold", _) => Op::of(View::Unfold),
        ("transpose", _) => Op::of(View::Transpose),
        ("select", _) => Op::of(View::Select),
        ("unbind", _) => Op::of(View::Unbind),
        ("squeeze", _) => {
            let takes_list = |op: &Op| Some(op.slots()?.get(1)?.type_name().ends_with(']'));
            Op::overloads_of(View::Squeeze)
                .find(|op| takes_list(op) == is_list)
                .ok_or(Failure::Unsupported)?
        }
        ("split", Some(false)) => Op::of(View::Split),
        ("split", Some(true)) => Op::of(View::SplitWithSizes),
        _ => return Err(Failure::Unsupported),
    };
    let Arguments { positional, keywords, .. } = std::mem::take(args);
    let positional = positional.iter().map(Object::to_arg).collect::<Option<_>>();
    let kwargs =
        keywords.iter().map(|(name, value)| Some((name.as_ref(), value.to_arg()?))).collect::<Option<_>>();
    let (positional, kwargs) = positional.zip(kwargs).ok_or(Failure::Unsupported)?;
    made(infer(layout, op, positional, kwargs)?)
}

fn made(inferred: Type) -> Outcome<Made> {
    match inferred {
        Type::Tuple(pieces) => pieces.into_iter().map(tensor).collect::<Outcome<_>>().map(Made::Views),
        single => tensor(single).map(Made::View),
    }
}

fn reshape(layout: &TensorSpec, shape: &[i64]) -> Outcome<Made> {
    let view = apply(layout, View::View, vec![Arg::ints(shape)]).map(Made::View);
    view.or_else(|_| apply(layout, View::Reshape, vec![Arg::ints(shape)]).map(Made::Copy))
}

fn flatten(layout: &TensorSpec, args: &mut Arguments) -> Outcome<Made> {
    let mut shape: Vec<i64> = layout.shape().iter().map(|&size| size as i64).collect();
    shape.extend(shape.is_empty().then_some(1));
    let mut dim = |name: &str, default: i64| {
        let dim = args.optional(name, Object::as_int)?.unwrap_or(default);
        Outcome::Ok(if dim < 0 { dim + shape.len() as i64 } else { dim } as usize)
    };
    let (first, last) = (dim("start_dim", 0)?, dim("end_dim", -1)?);
    let merged =
        shape.get(first..=last).filter(|merged| !merged.is_empty()).map(|merged| merged.iter().product());
    let merged = merged.ok_or_else(|| Failure::Invalid("there are no such dimensions".into()))?;
    shape.splice(first..=last, [merged]);
    reshape(layout, &shape)
}

/// `tensor[indexes]`, with integers, slices, `None` and `...`.
pub(super) fn subscript(layout: &TensorSpec, indexes: &[Object]) -> Outcome<TensorSpec> {
    let consumed = indexes.iter().filter(|index| !matches!(index, Object::None | Object::Ellipsis)).count();
    let skipped = layout.shape().len().saturating_sub(consumed) as i64;
    let (mut view, mut dim) = (layout.clone(), 0);
    for index in indexes {
        let (op, args, advance) = match *index {
            Object::Ellipsis => (View::Alias, Vec::new(), skipped),
            Object::None => (View::Unsqueeze, vec![int(dim)], 1),
            Object::Scalar(Scalar::Int(index)) => (View::Select, vec![int(dim), int(index)], 0),
            Object::Slice([start, stop, step]) => {
                let [start, stop] = [start, stop].map(|bound| bound.map_or(Arg::None, int));
                (View::Slice, vec![int(dim), start, stop, int(step.unwrap_or(1))], 1)
            }
            _ => return Err(Failure::Unsupported),
        };
        (view, dim) = (apply(&view, op, args)?, dim + advance);
    }
    Ok(view)
}
