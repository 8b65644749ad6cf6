//! What higher-order operators return, for graphs without annotations, where their arguments tell.

use recanon_ir::operator::External;
use recanon_ir::{Arg, Node, Op, Operator, Type, Value};

use super::call::{TypeOf, infer_call};

/// `run_subgraph` gives the results of the graph that a parameter stands for, from the types of its operands.
pub(super) fn results<'a>(
    node: &Node,
    type_of: &TypeOf<'a>,
    run_subgraph: impl Fn(usize, Vec<Type>) -> Option<Type>,
) -> Option<Type> {
    let Operator::External(wrapper) = node.op.operator()? else { return None };
    let same = |arg: &Arg| arg.as_value().map_or(Type::Unknown, |value| type_of(value).clone());
    let keyword = |name: &str| node.kwargs.iter().find(|(keyword, _)| keyword == name).map(|(_, arg)| arg);
    let call = |op: &str, args: &[Arg]| {
        let mut call = Node::new("", Op::torch(op), args.into());
        call.kwargs = node.kwargs.iter().filter(|(keyword, _)| keyword != "rng_state").cloned().collect();
        infer_call(&call, type_of).ok()
    };
    let run = |body: usize, operands: &[Arg]| run_subgraph(body, operands.iter().map(same).collect());
    let after_one = |results: Vec<Type>| Some(Type::Tuple([vec![Type::Unknown], results].concat()));
    match (wrapper, &node.args[..]) {
        (External::GraphsafeRunWithRngState, [Arg::Str(op), args @ ..])
        | (External::RunWithRngState, [_, Arg::Str(op), args @ ..]) => call(op, args),
        (External::RunAndSaveRngState, [Arg::Str(op), args @ ..]) => after_one(vec![call(op, args)?]),
        (External::WithEffects, [_, Arg::Str(op), args @ ..]) => match call(op, args)? {
            Type::Tuple(results) => after_one(results),
            result => after_one(vec![result]),
        },
        (External::WhileLoop, [_, _, Arg::List(carried), ..]) => {
            Some(Type::Tuple(carried.iter().map(same).collect()))
        }
        (External::Cond, [_, Arg::Value(Value::Param(body)), _, Arg::List(operands)]) => run(*body, operands),
        (External::InvokeSubgraph, [Arg::Value(Value::Param(body)), _, operands @ ..]) => {
            run(*body, operands)
        }
        // Each result is a pair of a name and a type.
        (External::TritonKernel, _) if let Arg::List(pairs) = keyword("kwargs")? => {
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
