//! What functional collectives return, for graphs without annotations.
//!
//! They have no row in the operator table, since one would change the structure hash of stored programs that call them.

use recanon_ir::{Arg, Node, Op, TensorSpec, Type};

use super::{TypeOf, infer_call};

pub(crate) fn is_collective(op: &Op) -> bool {
    let namespace = op.name().split('.').next();
    matches!(namespace, Some("_c10d_functional" | "_c10d_functional_autograd"))
}

pub(crate) fn results<'a>(node: &Node, type_of: &TypeOf<'a>) -> Option<Type> {
    if !is_collective(&node.op) {
        return None;
    }
    let size = |arg: &Arg| match arg.as_value().map(type_of) {
        Some(Type::Constant(size)) => u64::try_from(size.as_int()?).ok(),
        _ => u64::try_from(arg.as_int()?).ok(),
    };
    let result = |arg: &Arg| {
        let input = type_of(arg.as_value()?).as_tensor()?;
        let rows = input.shape().first().copied();
        let rows = match (node.op.short_name(), &node.args[1..]) {
            ("all_reduce_" | "all_reduce_coalesced_" | "broadcast_", _) => {
                return Some(Type::Tensor(input.clone()));
            }
            (
                "wait_tensor"
                | "wait_tensors"
                | "all_reduce_coalesced"
                | "broadcast"
                | "_wrap_tensor_autograd",
                _,
            ) => {
                return infer_call(
                    &Node::new("", Op::torch("aten.clone.default"), vec![arg.clone()]),
                    type_of,
                )
                .ok();
            }
            ("all_reduce", _) => rows,
            (name, [ranks, ..]) if name.starts_with("all_gather_into_tensor") => {
                Some(rows.unwrap_or(1).checked_mul(size(ranks)?)?)
            }
            (name, [_, ranks, ..]) if name.starts_with("reduce_scatter_tensor") => {
                Some(rows?.checked_div(size(ranks)?)?)
            }
            ("all_to_all_single", [Arg::List(splits), ..]) => {
                Some(splits.iter().try_fold(0_u64, |sum, split| sum.checked_add(size(split)?))?)
            }
            _ => return None,
        };
        let shape = rows.into_iter().chain(input.shape().iter().copied().skip(1));
        TensorSpec::contiguous(input.dtype(), shape.collect()).ok().map(Type::Tensor)
    };
    match node.args.first()? {
        Arg::List(inputs) => inputs.iter().map(result).collect::<Option<_>>().map(Type::Tuple),
        input => result(input),
    }
}
