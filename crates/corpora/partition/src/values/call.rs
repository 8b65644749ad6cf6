//! The type of one call, from those of its operands.

use recanon_ir::operator::View;
use recanon_ir::{
    Arg, InferError, InputSpec, Inputs, Node, Op, OpClass, Scalar, TensorSpec, Type, Types, Value,
};

/// Gives the type of each value that a node names.
pub(super) type TypeOf<'a> = dyn Fn(Value) -> &'a Type + 'a;

pub(crate) fn is_reshape(node: &Node) -> bool {
    node.op.is(View::Reshape) && node.op.has_shape_rule()
}

/// The `view` that would do the job of a `reshape`, if the strides allow one.
pub(crate) fn as_view(reshape: &Node) -> Node {
    Node::new("view", Op::of(View::View), reshape.all_args().cloned().collect())
}

pub(crate) fn infer_call<'a>(node: &Node, type_of: impl Fn(Value) -> &'a Type) -> Result<Type, InferError> {
    if let (OpClass::GetItem, [Arg::Value(base), index]) = (node.op.class(), &node.args[..]) {
        let Type::Tuple(results) = type_of(*base) else { return Err(InferError::NoRule) };
        let result = match index {
            Arg::Str(_) => named_result(results, index),
            _ => index.as_int().and_then(|index| results.get(usize::try_from(index).ok()?)),
        };
        return result.filter(|result| **result != Type::Unknown).cloned().ok_or(InferError::NoRule);
    }
    let (mut specs, mut is_known) = (Vec::new(), true);
    let mut local = |value| match type_of(value) {
        Type::Constant(constant) => constant.clone(),
        other => {
            is_known &= other.as_tensor().is_some();
            specs.push(other.as_tensor().map_or(InputSpec::Scalar(Scalar::Int(0)), |tensor| {
                InputSpec::Tensor(with_offset(tensor, tensor.offset()))
            }));
            Arg::Value(Value::Param(specs.len() - 1))
        }
    };
    let mut call =
        Node::new("", node.op.clone(), node.args.iter().map(|arg| arg.map_values(&mut local)).collect());
    call.kwargs = node.kwargs.iter().map(|(name, arg)| (name.clone(), arg.map_values(&mut local))).collect();
    if is_known { Types::of_call(&call, &Inputs::new(specs, Vec::new())?) } else { Err(InferError::NoRule) }
}

/// The layout and device of `tensor`, at another offset.
pub(crate) fn with_offset(tensor: &TensorSpec, offset: u64) -> TensorSpec {
    let moved = TensorSpec::strided(tensor.dtype(), tensor.shape().into(), tensor.strides().into(), offset);
    let mut moved = moved.unwrap_or_else(|_| tensor.clone());
    moved.device = tensor.device.clone();
    moved
}

/// The result of a Triton kernel that has this name.
fn named_result<'a>(results: &'a [Type], name: &Arg) -> Option<&'a Type> {
    results.iter().find_map(|result| match result {
        Type::Tuple(pair) if let [Type::Constant(own), result] = &pair[..] => (own == name).then_some(result),
        _ => None,
    })
}
