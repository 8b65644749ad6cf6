//! A `dim` argument goes by the dimensions that it means, however they are spelled.

use recanon_ir::{Arg, Type, Value};

use crate::op_set::OpSet;
use crate::pattern::{Call, Constant, Kind};
use crate::subject::keyword;
use crate::{Operand, Pattern, Subject};

const SLOT: &str = "dim";

/// The pattern of `call`. If it gives `dim` as numbers, a guard compares them; `name` is for that guard alone.
pub(super) fn pattern_of(mut call: Call, name: impl FnOnce() -> String) -> Pattern {
    let Some(wanted) = take_dimensions(&mut call) else { return Pattern::of(Kind::Call(call)) };
    let name = name();
    Pattern::of(Kind::Call(call)).named(&name).guarded(&[&name], move |held, subject| {
        matches!(held[0], Operand::Value(Value::Node(node)) if means(subject, node, &wanted) == Some(true))
    })
}

fn take_dimensions(call: &mut Call) -> Option<Vec<i64>> {
    let OpSet::Listed(ops) = &call.ops else { return None };
    let is_dim = |position: usize| {
        ops.iter().filter_map(|op| op.slots()?.get(position)).any(|slot| slot.name() == SLOT)
    };
    let by_position =
        call.args.iter_mut().enumerate().find(|(position, _)| is_dim(*position)).map(|(_, arg)| arg);
    let arg =
        by_position.or(call.keywords.iter_mut().find(|(name, _)| &**name == SLOT).map(|(_, arg)| arg))?;
    let integer = |pattern: &Pattern| match &*pattern.kind {
        Kind::Constant(Constant::Equal(constant)) => constant.as_int(),
        _ => None,
    };
    let wanted = match &*arg.kind {
        Kind::List { items, open: false } => items.iter().map(integer).collect::<Option<_>>()?,
        _ => vec![integer(arg)?],
    };
    *arg = Pattern::any();
    Some(wanted)
}

fn means(subject: &Subject, index: usize, wanted: &[i64]) -> Option<bool> {
    let node = subject.node(index);
    let Operand::Constant(given) = subject.operand(keyword(node, SLOT).or_else(|| keyword(node, "dims"))?)
    else {
        return None;
    };
    let given = given.as_ints().or_else(|| Some(vec![given.as_int()?]))?;
    if given == wanted || given.len() != wanted.len() {
        return Some(given == wanted);
    }
    // An operator that adds a dimension counts in its result, and one that removes some in its operand.
    let values = [Some(Value::Node(index)), node.slot(0).and_then(Arg::as_value)];
    let rank = values.into_iter().flatten().filter_map(|value| rank(subject, value)).max()? as i64;
    let from_front = |dims: &[i64]| {
        let mut dims: Vec<i64> = dims.iter().map(|&dim| if dim < 0 { dim + rank } else { dim }).collect();
        dims.sort_unstable();
        dims
    };
    Some(from_front(&given) == from_front(wanted))
}

fn rank(subject: &Subject, value: Value) -> Option<usize> {
    match subject.types().map(|types| types.of(value)) {
        Some(Type::Tensor(tensor)) => Some(tensor.shape().len()),
        _ => Some(subject.annotation(value)?.tensor()?.1.len()),
    }
}
