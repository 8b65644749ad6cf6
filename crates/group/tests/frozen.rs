//! Stored corpora hold hashes, which must not change when recanon learns more about an operator.

use recanon_group::{describe, pattern_hash, structure_hash};
use recanon_ir::{Arg, DType, Graph, InputSpec, Inputs, Node, Op, Param, Scalar, TensorSpec, Value};

fn param(index: usize) -> Arg {
    Arg::Value(Value::Param(index))
}

fn node(index: usize) -> Arg {
    Arg::Value(Value::Node(index))
}

/// The hashes of programs that return `call`, that write to its result, and that drop it.
fn hashes(call: &Node) -> String {
    let tensor = InputSpec::Tensor(TensorSpec::contiguous(DType::F32, vec![2]).unwrap());
    let inputs = Inputs::new(vec![tensor; 2], Vec::new()).unwrap();
    let write = Node::new("write", Op::torch("aten.copy_.default"), vec![node(0), param(1)]);
    let read = Node::new("read", Op::torch("aten.neg.default"), vec![param(0)]);
    let programs = [
        (vec![call.clone()], node(0)),
        (vec![call.clone(), write, read.clone()], node(2)),
        (vec![call.clone(), read], node(1)),
    ];
    let hashes = programs.map(|(nodes, output)| {
        let graph = Graph::new(vec![Param::new("x"), Param::new("y")], nodes, output).unwrap();
        (structure_hash(&graph, &inputs), pattern_hash(&graph, &inputs), describe(&graph).kind)
    });
    format!("{hashes:?}")
}

/// Gives what the schema has no default for.
fn call_of(op: Op) -> Node {
    let mut call = Node::new("call", op, Vec::new());
    for (position, slot) in call.op.slots().unwrap().iter().enumerate() {
        let arg = match slot.type_name() {
            tensor if tensor.starts_with("Tensor") => param(position % 2),
            list if list.contains('[') => Arg::ints(&[2, 3]),
            _ => Arg::Scalar(Scalar::Int(2)),
        };
        match slot.default() {
            Some(_) => {}
            None if position > call.args.len() || slot.is_keyword_only() => {
                call.kwargs.push((slot.name().into(), arg))
            }
            None => call.args.push(arg),
        }
    }
    call
}

#[test]
fn no_definition_changes_the_hashes_of_a_call() {
    let mut ops = Vec::from_iter(Op::all_known().filter(|op| op.frozen().slots.is_some()));
    ops.sort_by(|a, b| a.name().cmp(b.name()));
    let all = String::from_iter(ops.into_iter().map(|op| hashes(&call_of(op))));
    assert_eq!(&blake3::hash(all.as_bytes()).to_hex()[..16], "dbc3692a47ad6ac9");
}

#[test]
fn an_added_schema_changes_no_hash() {
    for row in [
        "aten.add.Later\tpointwise\tTensor self; Tensor other; SymInt[] size; int count; float eps=0.5",
        "aten.later.default\treduction\tTensor self; Tensor other; SymInt[] size; int count; bool keepdim=False",
        "aten.later_view.default\tview\tTensor(a) self; Tensor other; SymInt[] size; int count",
        "aten.later_.default\tother\tTensor self; Tensor(a!) other; SymInt[] size; int count",
    ] {
        let with_schema = call_of(Op::with_added_schema(row));
        assert!(with_schema.fits_schema());
        let mut without = with_schema.clone();
        without.op = Op::torch(with_schema.op.name());
        assert_eq!(hashes(&with_schema), hashes(&without), "{row}");
    }
}
