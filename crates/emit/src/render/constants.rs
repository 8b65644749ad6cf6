//! A pattern as one of its points sees it.

use recanon_ir::{Annotation, Arg, Graph, InputSpec, Inputs, Param, Scalar, Type, Types, Value};

/// Writes the shapes and lifted constants of `inputs` into `graph`, and annotates it for them.
/// Gives that graph, and the inputs of the parameters that are left.
pub fn with_constants(graph: &Graph, inputs: &Inputs) -> (Graph, Inputs) {
    let (mut params, mut specs, mut replacements) = (Vec::new(), Vec::new(), Vec::new());
    for (index, param) in graph.params().iter().enumerate() {
        let spec = inputs.specs().get(index);
        replacements.push(spec.and_then(|spec| constant(param, spec)).unwrap_or_else(|| {
            params.push(param.clone());
            specs.extend(spec.cloned());
            Arg::Value(Value::Param(params.len() - 1))
        }));
    }
    let mut replace = |value| match value {
        Value::Param(index) => replacements[index].clone(),
        Value::Node(_) => Arg::Value(value),
    };
    let mut nodes = graph.nodes().to_vec();
    for node in &mut nodes {
        node.all_args_mut().for_each(|arg| *arg = arg.map_values(&mut replace));
    }
    let mut filled = Graph::new(params, nodes, graph.output().map_values(&mut replace))
        .expect("every parameter is kept or replaced");
    filled.imports.clone_from(&graph.imports);
    let inputs = Inputs::new(specs, inputs.alias_group_bytes().to_vec())
        .expect("the tensors and their groups are unchanged");

    // What cannot be inferred was recorded for the first point, so it holds only if that looks like this one.
    let types = Types::infer(&filled, &inputs);
    let is_as_recorded = inputs.tensors().all(|(position, tensor)| {
        let recorded = filled.params()[position].annotation.as_ref().and_then(Annotation::tensor);
        recorded.is_some_and(|(dtype, shape)| dtype == tensor.dtype() && shape == tensor.shape())
    });
    filled.annotate(|value, recorded| match types.of(value) {
        Type::Tensor(tensor) => Some(Annotation::of_tensor(tensor.dtype(), tensor.shape())),
        Type::Unknown => recorded.filter(|_| is_as_recorded),
        _ => None,
    });
    (filled, inputs)
}

fn constant(param: &Param, spec: &InputSpec) -> Option<Arg> {
    let is_lifted = param.name.starts_with(Param::LIFTED_PREFIX) || param.name.starts_with("_shape_param");
    match spec {
        InputSpec::Shape(sizes) => Some(Arg::ints(sizes)),
        InputSpec::SymInt(value) if is_lifted => Some(Arg::Scalar(Scalar::Int(*value))),
        InputSpec::Scalar(value) if is_lifted => Some(Arg::Scalar(*value)),
        _ => None,
    }
}
