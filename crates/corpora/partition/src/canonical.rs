//! A region as tracing it again in PyTorch would spell it, with its shapes lifted.

use recanon_ir::operator::{Copying, View};
use recanon_ir::{
    Annotation, Arg, Graph, InputSpec, Inputs, MemoryFormat, Node, Op, OpClass, Param, Scalar, Type, Types,
    Value, ValueNames,
};
use rustc_hash::FxHashSet;

use crate::values::{as_view, infer_call, is_reshape};

struct Tracer {
    names: ValueNames,
    params: Vec<Param>,
    specs: Vec<InputSpec>,
    nodes: Vec<Node>,
    /// The comment that the next node gets.
    source: Option<Box<str>>,
}

pub(crate) fn canonical(graph: &Graph, inputs: &Inputs) -> Result<(Graph, Inputs), String> {
    let types = Types::infer(graph, inputs);
    // A region with symbolic sizes is not traced again, since a trace would fix them.
    let is_traced = inputs.specs().iter().all(|spec| spec.as_tensor().is_some());
    let mut tracer = Tracer {
        names: ValueNames::default(),
        params: Vec::new(),
        specs: inputs.specs().into(),
        nodes: Vec::new(),
        source: None,
    };
    for index in 0..graph.params().len() {
        let mut param = Param::new(&tracer.names.input());
        param.annotation = annotation(types.of(Value::Param(index)));
        tracer.params.push(param);
    }

    // What stands for each node, and for each of its results if it has several.
    let mut placed: Vec<(Value, Vec<Value>)> = Vec::with_capacity(graph.nodes().len());
    let mut untyped = FxHashSet::default();
    for (index, node) in graph.nodes().iter().enumerate() {
        let (mut own, mut call) = (types.of(Value::Node(index)), node.clone());
        // A region's spelling, and so its hash, depends on its types. One that stored regions lacked stays unknown.
        let mut is_untyped = node.op.frozen().has_later_spelling;
        node.all_args()
            .for_each(|arg| arg.for_each_value(&mut |value| is_untyped |= untyped.contains(&value)));
        if is_untyped {
            untyped.insert(Value::Node(index));
            own = &Type::Unknown;
        }
        tracer.source = call.source.take().or(tracer.source.take());
        call.all_args_mut().for_each(|arg| *arg = moved(arg, &placed));
        let value = match (&node.args[..], node.op.class()) {
            ([Arg::Value(Value::Node(base)), item], OpClass::GetItem)
                if let Some(&result) = item.as_int().and_then(|item| placed[*base].1.get(item as usize)) =>
            {
                result
            }
            _ if is_traced && is_reshape(node) => tracer.reshape(node, call, &types, own),
            _ => tracer.push(call, own),
        };
        let results = if let (Type::Tuple(results), true) = (own, is_traced) { &results[..] } else { &[] };
        let pick = |(item, result): (i64, &Type)| {
            tracer.push(
                Node::new("", Op::GET_ITEM, vec![Arg::Value(value), Arg::Scalar(Scalar::Int(item))]),
                result,
            )
        };
        placed.push((value, (0..).zip(results).map(pick).collect()));
    }
    let mut traced = Graph::new(tracer.params, tracer.nodes, moved(graph.output(), &placed))
        .map_err(|error| error.to_string())?;
    traced.imports.clone_from(&graph.imports);
    Ok((
        traced,
        Inputs::new(tracer.specs, inputs.alias_group_bytes().into()).map_err(|error| error.to_string())?,
    ))
}

fn moved(arg: &Arg, placed: &[(Value, Vec<Value>)]) -> Arg {
    arg.map_values(&mut |value| {
        Arg::Value(if let Value::Node(index) = value { placed[index].0 } else { value })
    })
}

fn annotation(inferred: &Type) -> Option<Annotation> {
    inferred.as_tensor().map(|tensor| Annotation::of_tensor(tensor.dtype(), tensor.shape()))
}

impl Tracer {
    fn push(&mut self, mut node: Node, inferred: &Type) -> Value {
        as_dispatched(&mut node);
        let slots = node.op.frozen().slots.unwrap_or_default();
        for (arg, _) in node.args.iter_mut().zip(slots).filter(|(_, slot)| slot.type_name() == "SymInt[]") {
            if let Some(sizes) =
                arg.as_ints().filter(|sizes| sizes.iter().any(|size| !(-1..=1).contains(size)))
            {
                *arg = Arg::Value(Value::Param(self.params.len()));
                self.params.push(Param::new(&self.names.shape()));
                self.specs.push(InputSpec::Shape(sizes));
            }
        }
        node.name = self.names.node(&node.op).into();
        (node.annotation, node.source) = (annotation(inferred), self.source.take());
        self.nodes.push(node);
        Value::Node(self.nodes.len() - 1)
    }

    /// `original` is the node as `types` knows it, and `call` the same with its operands moved.
    fn reshape(&mut self, original: &Node, call: Node, types: &Types, own: &Type) -> Value {
        let (Some(operand), Some(result)) =
            (original.slot(0).and_then(|arg| types.tensor(arg)), own.as_tensor())
        else {
            return self.push(call, own);
        };
        let mut view = as_view(&call);
        if !operand.is_contiguous() {
            view.args[1] = Arg::ints(&Vec::from_iter(result.shape().iter().map(|&size| size as i64)));
        }
        if infer_call(&as_view(original), |value| types.of(value)).is_err() {
            let mut copy = Node::new("", Op::of(Copying::Clone), vec![view.args[0].clone()]);
            copy.kwargs.push(("memory_format".into(), Arg::MemoryFormat(MemoryFormat::Contiguous)));
            view.args[0] = Arg::Value(self.push(copy, &Type::Tensor(operand.clone())));
            view.op = Op::of(View::UnsafeView);
        }
        self.push(view, own)
    }
}

/// Gives by position whatever can be, and leaves out the defaults that can be left out.
fn as_dispatched(node: &mut Node) {
    let Some(slots) = node.op.frozen().slots.filter(|_| node.fits_schema()) else { return };
    let given = slots.iter().enumerate().filter_map(|(index, slot)| Some((slot, node.slot(index)?.clone())));
    let (keywords, mut positional): (Vec<_>, Vec<_>) = given.partition(|(slot, _)| slot.is_keyword_only());
    while positional.pop_if(|(slot, arg)| slot.default() == Some(arg)).is_some() {}
    node.args = positional.into_iter().map(|(_, arg)| arg).collect();
    let keywords = keywords.into_iter().filter(|(slot, arg)| slot.default() != Some(arg));
    node.kwargs = keywords.map(|(slot, arg)| (slot.name().into(), arg)).collect();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_added_schema_does_not_change_how_a_call_is_spelled() {
        let row = "aten.later.default\tother\tSymInt[] size; int count=1";
        let mut call = Node::new("call", Op::with_added_schema(row), vec![Arg::ints(&[2, 3])]);
        call.kwargs.push(("count".into(), Arg::Scalar(Scalar::Int(1))));
        let graph = Graph::new(Vec::new(), vec![call.clone()], Arg::Value(Value::Node(0))).unwrap();
        let (spelled, _) = canonical(&graph, &Inputs::default()).unwrap();
        assert_eq!((&spelled.nodes()[0].args, &spelled.nodes()[0].kwargs), (&call.args, &call.kwargs));
    }
}
