//! A `_foreach_` call as one call for each tensor of its lists. Fusion and launches then join those as they do any others.

use recanon_ir::{Arg, Graph, Node, Op, OpClass, Value};

/// None if `graph` has no such call. One that has no counterpart for single tensors stays, and is refused by its name.
pub(crate) fn expanded(graph: &Graph) -> Option<Graph> {
    graph.nodes().iter().find_map(base_name)?;
    let (mut nodes, mut values) = (Vec::<Node>::new(), Vec::<Arg>::new());
    let moved = |arg: &Arg, values: &[Arg]| {
        arg.map_values(&mut |value| {
            if let Value::Node(at) = value { values[at].clone() } else { Arg::Value(value) }
        })
    };
    for node in graph.nodes() {
        let mut node = node.clone();
        node.all_args_mut().for_each(|arg| *arg = moved(arg, &values));
        let mut add = |node: Node| {
            nodes.push(node);
            Arg::Value(Value::Node(nodes.len() - 1))
        };
        values.push(match (node.op.class(), &node.args[..], calls_of(&node)) {
            (OpClass::GetItem, [Arg::List(results), place], _) => {
                let place = place.as_int()?;
                results
                    .get(usize::try_from(if place < 0 { place + results.len() as i64 } else { place }).ok()?)?
                    .clone()
            }
            (_, [Arg::List(targets), ..], Some(calls)) if node.op.name().contains("_.") => {
                let copy = |(call, target): (Node, &Arg)| {
                    let values = add(call);
                    add(Node::new(&node.name, Op::torch("aten.copy_.default"), vec![target.clone(), values]))
                };
                Arg::List(calls.into_iter().zip(targets).map(copy).collect())
            }
            (.., Some(calls)) => Arg::List(calls.into_iter().map(add).collect()),
            _ => add(node),
        });
    }
    Graph::new(graph.params().into(), nodes, moved(graph.output(), &values)).ok()
}

/// `add` for `aten._foreach_add_.List`.
fn base_name(node: &Node) -> Option<&str> {
    Some(node.op.name().strip_prefix("aten._foreach_")?.split_once('.')?.0.trim_end_matches('_'))
}

fn calls_of(node: &Node) -> Option<Vec<Node>> {
    let name = base_name(node).filter(|_| node.fits_schema())?;
    let given: Vec<&Arg> = (0..node.op.slots()?.len()).map(|slot| node.slot(slot)).collect::<Option<_>>()?;
    let mut lengths =
        given.iter().filter_map(|it| if let Arg::List(items) = it { Some(items.len()) } else { None });
    let count = lengths.next().filter(|&first| lengths.all(|other| other == first))?;
    let call = |at: usize| {
        let own = |arg: &&Arg| if let Arg::List(items) = arg { items[at].clone() } else { (*arg).clone() };
        single(node, name, given.iter().map(own).collect())
    };
    (0..count).map(call).collect()
}

fn single(whole: &Node, name: &str, mut args: Vec<Arg>) -> Option<Node> {
    let slots = whole.op.slots()?;
    let is_tensor = |at: usize| slots.get(at).is_some_and(|it| it.type_name().starts_with("Tensor"));
    let (name, overload, keyword) = match name {
        "add" | "sub" => (name, "Tensor", (args.len() == 3).then_some("alpha")),
        "addcdiv" | "addcmul" if !is_tensor(3) => (name, "default", Some("value")),
        "div" | "mul" => (name, "Tensor", None),
        "clamp_max" | "minimum" => ("clamp_max", if is_tensor(1) { "Tensor" } else { "default" }, None),
        "clamp_min" | "maximum" => ("clamp_min", if is_tensor(1) { "Tensor" } else { "default" }, None),
        "lerp" => (name, if is_tensor(2) { "Tensor" } else { "Scalar" }, None),
        "pow" if !is_tensor(0) => (name, "Scalar", None),
        "pow" => (name, if is_tensor(1) { "Tensor_Tensor" } else { "Tensor_Scalar" }, None),
        "zero" => {
            args.push(Arg::Scalar(recanon_ir::Scalar::Int(0)));
            ("full_like", "default", None)
        }
        _ => (name, "default", None),
    };
    let keyword = keyword.and_then(|keyword| Some((keyword.into(), args.pop()?)));
    let mut node = Node::new(&whole.name, Op::torch(&format!("aten.{name}.{overload}")), args);
    node.kwargs.extend(keyword);
    (node.op.has_shape_rule() && node.fits_schema()).then_some(node)
}
