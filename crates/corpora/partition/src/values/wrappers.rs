//! What higher-order operators return, for graphs without annotations, where their arguments tell.

use recanon_ir::{Arg, Node, Op, Type, Value};

use super::{Subgraphs, TypeOf, Values, infer_call};
use crate::sidecar::Recorded;

pub(crate) fn results<'a>(node: &Node, type_of: &TypeOf<'a>, subgraphs: &Subgraphs) -> Option<Type> {
    let same = |arg: &Arg| arg.as_value().map_or(Type::Unknown, |value| type_of(value).clone());
    let keyword = |name: &str| node.kwargs.iter().find(|(keyword, _)| keyword == name).map(|(_, arg)| arg);
    let call = |op: &str, args: &[Arg]| {
        let mut call = Node::new("", Op::torch(op), args.into());
        call.kwargs = node.kwargs.iter().filter(|(keyword, _)| keyword != "rng_state").cloned().collect();
        infer_call(&call, type_of).ok()
    };
    let run = |body: usize, operands: &[Arg]| {
        let body = subgraphs.get(&body)?;
        let operand =
            |at| Ok(Recorded { inferred: operands.get(at).map_or(Type::Unknown, same), observed: None });
        let (recorded, shared) =
            ((0..body.params().len()).map(operand).collect(), vec![None; body.params().len()]);
        let values = Values::of(body, recorded, &shared, Default::default(), &Subgraphs::default());
        let result = |output: &Arg| {
            output.as_value().map_or(Type::Unknown, |value| values.get(value).inferred.clone())
        };
        Some(Type::Tuple(body.outputs().iter().map(result).collect()))
    };
    let after_one = |results: Vec<Type>| Some(Type::Tuple([vec![Type::Unknown], results].concat()));
    match (node.op.name().strip_prefix("higher_order.")?, &node.args[..]) {
        ("graphsafe_run_with_rng_state", [Arg::Str(op), args @ ..])
        | ("run_with_rng_state", [_, Arg::Str(op), args @ ..]) => call(op, args),
        ("run_and_save_rng_state", [Arg::Str(op), args @ ..]) => after_one(vec![call(op, args)?]),
        ("with_effects", [_, Arg::Str(op), args @ ..]) => match call(op, args)? {
            Type::Tuple(results) => after_one(results),
            result => after_one(vec![result]),
        },
        ("while_loop", [_, _, Arg::List(carried), ..]) => {
            Some(Type::Tuple(carried.iter().map(same).collect()))
        }
        ("cond", [_, Arg::Value(Value::Param(body)), _, Arg::List(operands)]) => run(*body, operands),
        ("invoke_subgraph", [Arg::Value(Value::Param(body)), _, operands @ ..]) => run(*body, operands),
        // Each result is a pair of a name and a type.
        ("triton_kernel_wrapper_functional", _) if let Arg::List(pairs) = keyword("kwargs")? => {
            let pair = |pair: &Arg| match pair {
                Arg::List(pair) if let [name, arg] = &pair[..] => {
                    Some(Type::Tuple(vec![Type::Constant(name.clone()), same(arg)]))
                }
                _ => None,
            };
            pairs.iter().map(pair).collect::<Option<_>>().map(Type::Tuple)
        }
        _ => None,
    }
}

/// The result of a Triton kernel that has this name.
pub(crate) fn named_result<'a>(results: &'a [Type], name: &Arg) -> Option<&'a Type> {
    results.iter().find_map(|result| match result {
        Type::Tuple(pair) if let [Type::Constant(own), result] = &pair[..] => (own == name).then_some(result),
        _ => None,
    })
}
