//! A pattern's graph, for the page to draw at any of its points.

use recanon_corpus::{Pattern, Point};
use recanon_ir::{Annotation, Arg, Graph, Node, OpClass, TensorSpec, Type, Types, Value};
use serde::Serialize;

/// Values are numbered from the parameters on through the nodes.
#[derive(Serialize)]
pub(super) struct Drawing<'a> {
    params: Vec<&'a str>,
    nodes: Vec<Call<'a>>,
    outputs: Vec<usize>,
    /// For each point, the type of each value.
    types: Vec<Vec<String>>,
    /// For each point, the text of each parameter that is a constant there.
    constants: Vec<Vec<Option<String>>>,
}

#[derive(Serialize)]
struct Call<'a> {
    name: &'a str,
    operator: &'a str,
    short: &'a str,
    kind: &'static str,
    inputs: Vec<usize>,
    arguments: String,
    source: Option<&'a str>,
}

pub(super) fn of(pattern: &Pattern) -> Drawing<'_> {
    let graph = &pattern.graph;
    let at_point = |(position, point): (usize, &Point)| {
        let types = Types::infer(graph, &point.inputs);
        let constant = |index| match types.of(Value::Param(index)) {
            Type::Constant(constant) => Some(python(graph, constant)),
            _ => None,
        };
        (labels(graph, &types, position == 0), (0..graph.params().len()).map(constant).collect())
    };
    let (types, constants) = pattern.points.iter().enumerate().map(at_point).unzip();
    Drawing {
        params: graph.params().iter().map(|param| param.name.as_str()).collect(),
        nodes: graph.nodes().iter().map(|node| call(graph, node)).collect(),
        outputs: numbers(graph, [graph.output()].into_iter()),
        types,
        constants,
    }
}

pub(super) fn tensor_label(tensor: &TensorSpec) -> String {
    Annotation::of_tensor(tensor.dtype(), tensor.shape()).text().into()
}

/// What cannot be inferred was recorded, but only for the first point.
fn labels(graph: &Graph, types: &Types, is_first: bool) -> Vec<String> {
    let params = graph.params().iter().enumerate().map(|(at, it)| (Value::Param(at), &it.annotation));
    let nodes = graph.nodes().iter().enumerate().map(|(at, it)| (Value::Node(at), &it.annotation));
    let label = |(value, recorded): (Value, &Option<Annotation>)| match (types.of(value), recorded) {
        (Type::Tensor(tensor), _) => tensor_label(tensor),
        (Type::Unknown, Some(recorded)) if is_first => recorded.text().into(),
        _ => String::new(),
    };
    params.chain(nodes).map(label).collect()
}

fn call<'a>(graph: &Graph, node: &'a Node) -> Call<'a> {
    let positional = node.args.iter().map(|arg| python(graph, arg));
    let named = node.kwargs.iter().map(|(name, arg)| format!("{name}={}", python(graph, arg)));
    Call {
        name: &node.name,
        operator: node.op.name(),
        short: node.op.short_name(),
        kind: match node.op.class() {
            OpClass::Pointwise => "pointwise",
            OpClass::Reduction => "reduction",
            OpClass::View | OpClass::GetItem => "view",
            _ => "other",
        },
        inputs: numbers(graph, node.all_args()),
        arguments: Vec::from_iter(positional.chain(named)).join(", "),
        source: node.source.as_deref(),
    }
}

fn python(graph: &Graph, arg: &Arg) -> String {
    arg.python(&|value| graph.name_of(value)).to_string()
}

fn numbers<'a>(graph: &Graph, args: impl Iterator<Item = &'a Arg>) -> Vec<usize> {
    let mut numbers = Vec::new();
    for arg in args {
        arg.for_each_value(&mut |value| match value {
            Value::Param(index) => numbers.push(index),
            Value::Node(index) => numbers.push(graph.params().len() + index),
        });
    }
    numbers
}
