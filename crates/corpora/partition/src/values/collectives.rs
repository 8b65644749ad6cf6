//! What functional collectives return, for graphs without annotations.

use recanon_ir::operator::{Copying, External};
use recanon_ir::{Arg, Node, Op, Operator, TensorSpec, Type};

use super::call::{TypeOf, infer_call};

pub(super) fn results<'a>(node: &Node, type_of: &TypeOf<'a>) -> Option<Type> {
    let Operator::External(collective) = node.op.out_of_place().filter(|_| node.op.is_collective())? else {
        return None;
    };
    let size = |arg: &Arg| match arg.as_value().map(type_of) {
        Some(Type::Constant(size)) => u64::try_from(size.as_int()?).ok(),
        _ => u64::try_from(arg.as_int()?).ok(),
    };
    let result = |arg: &Arg| {
        let input = type_of(arg.as_value()?).as_tensor()?;
        let rows = input.shape().first().copied();
        let rows = match (collective, &node.args[1..]) {
            _ if node.op.is_named_in_place() => return Some(Type::Tensor(input.clone())),
            (External::Wait | External::AllReduceCoalesced | External::Broadcast, _) => {
                return infer_call(&Node::new("", Op::of(Copying::Clone), vec![arg.clone()]), type_of).ok();
            }
            (External::AllReduce, _) => rows,
            (External::AllGather, [ranks, ..]) => Some(rows.unwrap_or(1).checked_mul(size(ranks)?)?),
            (External::ReduceScatter, [_, ranks, ..]) => Some(rows?.checked_div(size(ranks)?)?),
            (External::AllToAll, [Arg::List(splits), ..]) => {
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
