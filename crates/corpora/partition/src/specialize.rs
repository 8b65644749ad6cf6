//! A dynamic graph as it would be, had it been compiled for one size.

use recanon_ir::{Arg, Graph, OpClass, Type, Value};
use recanon_scan::Bindings;

use crate::annotation;
use crate::values::Values;

/// Writes each size into the calls that use it, unless it depends on one of the `guesses`. Every node keeps its place,
/// but those that computed sizes lose their operands. None if there is no such size.
pub(crate) fn specialized(graph: &Graph, values: &Values, guesses: &Bindings) -> Option<Graph> {
    let constant = |value: Value| {
        let Type::Constant(number @ Arg::Scalar(_)) = &values.get(value).inferred else { return None };
        let is_result = matches!(value, Value::Node(at) if graph.nodes()[at].op.class() == OpClass::GetItem);
        let mut symbols = annotation::text_of(graph, value).into_iter().flat_map(annotation::symbols);
        (!is_result && !symbols.any(|symbol| guesses.contains_key(symbol))).then(|| number.clone())
    };
    let params = (0..graph.params().len()).map(Value::Param);
    params.chain((0..graph.nodes().len()).map(Value::Node)).find_map(constant)?;

    let mut written = |value| constant(value).unwrap_or(Arg::Value(value));
    let mut nodes = graph.nodes().to_vec();
    for (index, node) in nodes.iter_mut().enumerate() {
        if constant(Value::Node(index)).is_some() {
            (node.args, node.kwargs) = Default::default();
        }
        node.all_args_mut().for_each(|arg| *arg = arg.map_values(&mut written));
    }
    let mut fixed = Graph::new(graph.params().into(), nodes, graph.output().map_values(&mut written)).ok()?;
    fixed.imports.clone_from(&graph.imports);
    Some(fixed)
}
