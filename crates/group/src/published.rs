//! The v3 pattern and shape hashes of the public corpus, which name its folders and points.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use md5::{Digest, Md5};
use recanon_ir::operator::View;
use recanon_ir::stage::Description;
use recanon_ir::{Arg, Graph, InputSpec, Inputs, Node, Op, OpClass, Scalar, Value};

use crate::form::pieces::{self, Role};

/// The v3 shape hash of a call: blind to the order of inputs, and to lists, offsets and generators.
pub fn shape_hash(inputs: &Inputs) -> String {
    let describe = |spec: &InputSpec| match spec {
        InputSpec::Tensor(tensor) => {
            let strides = if tensor.is_contiguous() { &[] } else { tensor.strides() };
            Some(format!("\"{:?}:{strides:?}:torch.{}\"", tensor.shape(), tensor.dtype().torch_name()))
        }
        InputSpec::SymInt(_) => Some("\"[]:[]:symint\"".into()),
        _ => None,
    };
    let mut items: Vec<String> = inputs.specs().iter().filter_map(describe).collect();
    items.sort_by(|a, b| a.trim_matches('"').cmp(b.trim_matches('"')));
    md5_prefix(&list(items), 8)
}

/// The v1 shape hash, which is blind to strides as well.
pub(crate) fn v1_shape_hash(inputs: &Inputs) -> String {
    let describe = |tensor: &recanon_ir::TensorSpec| {
        format!("{:?}:torch.{}", tensor.shape(), tensor.dtype().torch_name())
    };
    let mut items: Vec<String> = inputs.tensors().map(|(_, tensor)| describe(tensor)).collect();
    items.sort();
    md5_prefix(&list(items.iter().map(|item| json_string(item))), 8)
}

/// The v3 pattern hash of `graph` as called with `inputs`; none if those do not match its parameters in number.
///
/// It is blind to scalars and to the members of tensor lists, so equal hashes do not mean equal programs.
pub fn pattern_hash(graph: &Graph, inputs: &Inputs) -> Option<String> {
    (graph.params().len() == inputs.specs().len()).then(|| {
        let (params, nodes, output) = with_shapes_lifted(graph, inputs);
        md5_prefix(&list(signature(params, &nodes, &output)), 12)
    })
}

/// What a capture's index would say of `graph`.
pub fn describe(graph: &Graph) -> Description {
    let ops = || graph.nodes().iter().map(|node| &node.op);
    let mut description = Description::default();
    description.reduction_types =
        ops().filter(|op| op.frozen().class == OpClass::Reduction).map(|op| op.short_name().into()).collect();
    description.kind = if description.reduction_types.is_empty() { "pointwise" } else { "reduction" }.into();
    description.n_ops = graph.nodes().len() as u64;
    description.origin_ops = ops().map(target).collect();
    description.origin_ops.sort();
    description
}

fn md5_prefix(text: &str, digits: usize) -> String {
    Md5::digest(text).iter().take(digits / 2).map(|byte| format!("{byte:02x}")).collect()
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

/// How FX prints a node's target.
fn target(op: &Op) -> String {
    match op.class() {
        OpClass::GetItem => "<built-in function getitem>".into(),
        OpClass::Python => format!("<built-in function {}>", op.short_name()),
        _ => op.name().into(),
    }
}

/// The graph as a v3 capture has it: every constant written in, then each shape made a last parameter.
fn with_shapes_lifted(graph: &Graph, inputs: &Inputs) -> (usize, Vec<Node>, Arg) {
    let mut params = 0;
    let mut next_param = || {
        params += 1;
        Arg::Value(Value::Param(params - 1))
    };
    let replacements: Vec<Arg> = (graph.params().iter().zip(inputs.specs()))
        .map(|(param, spec)| {
            pieces::literal(spec)
                .filter(|_| Role::of(param, spec) == Role::Constant)
                .unwrap_or_else(&mut next_param)
        })
        .collect();
    let mut replace =
        |value| if let Value::Param(index) = value { replacements[index].clone() } else { Arg::Value(value) };
    let mut nodes = graph.nodes().to_vec();
    for node in &mut nodes {
        for (position, arg) in node.args.iter_mut().enumerate() {
            let was_shape_param =
                matches!(*arg, Arg::Value(Value::Param(index)) if !pieces::is_lifted(&graph.params()[index]));
            *arg = arg.map_values(&mut replace);
            let takes_shape = node
                .op
                .frozen()
                .slots
                .and_then(|slots| slots.get(position))
                .is_some_and(|slot| slot.type_name() == "SymInt[]");
            if arg.as_ints().is_some_and(|ints| {
                was_shape_param || (takes_shape && ints.iter().any(|int| !(-1..=1).contains(int)))
            }) {
                *arg = next_param();
            }
        }
        node.kwargs.iter_mut().for_each(|(_, arg)| *arg = arg.map_values(&mut replace));
    }
    let output = graph.output().map_values(&mut replace);
    (params, nodes, output)
}

/// One item for each parameter, then for each node and the return, always taking the least that is ready.
fn signature(params: usize, nodes: &[Node], output: &Arg) -> Vec<String> {
    let mut operands = vec![Vec::new(); nodes.len() + 1];
    let mut users = vec![Vec::new(); nodes.len()];
    let mut waiting = vec![0; nodes.len() + 1];
    let uses = nodes.iter().enumerate().flat_map(|(user, node)| node.all_args().map(move |arg| (user, arg)));
    for (user, arg) in uses.chain([(nodes.len(), output)]) {
        arg.for_each_value(&mut |value| {
            operands[user].push(value);
            if let Value::Node(operand) = value {
                users[operand].push(user);
                waiting[user] += 1;
            }
        });
    }
    let number = |numbers: &[usize], value: Value| match value {
        Value::Param(index) => index,
        Value::Node(index) => numbers[index],
    };
    let key = |numbers: &[usize], index: usize| {
        let mut operands: Vec<usize> = operands[index].iter().map(|&value| number(numbers, value)).collect();
        operands.sort_unstable();
        Reverse((operands, index == nodes.len(), nodes.get(index).map(tie_break), index))
    };

    let mut items: Vec<String> = (0..params).map(|index| format!("[\"input\", {index}]")).collect();
    let mut numbers = vec![0; nodes.len()];
    let mut ready: BinaryHeap<_> =
        (0..=nodes.len()).filter(|&index| waiting[index] == 0).map(|index| key(&numbers, index)).collect();
    while let Some(Reverse((operands, _, _, index))) = ready.pop() {
        let Some(node) = nodes.get(index) else {
            let bare = output.as_value().map(|value| number(&numbers, value).to_string());
            items.push(format!("[\"output\", {}]", bare.unwrap_or_else(|| format!("{operands:?}"))));
            continue;
        };
        numbers[index] = items.len();
        items.push(node_item(node, |value| number(&numbers, value)));
        for &user in &users[index] {
            waiting[user] -= 1;
            ready.extend((waiting[user] == 0).then(|| key(&numbers, user)));
        }
    }
    items
}

fn hashed_name(op: &Op) -> String {
    if op.is(View::Reshape) && *op == Op::of(View::Reshape) {
        target(&Op::of(View::View))
    } else {
        target(op)
    }
}

/// The operator, then Python's `repr` of the arguments and of the keywords, with values masked.
fn tie_break(node: &Node) -> [String; 3] {
    fn quoted(text: String) -> String {
        Arg::Str(text.into()).python(&|_| "").to_string()
    }
    fn masked(arg: &Arg) -> String {
        match arg {
            Arg::List(items) => list(items.iter().map(masked)),
            other => quoted(other.python(&|_| "·").to_string()),
        }
    }
    let mut keywords: Vec<_> = node.kwargs.iter().collect();
    keywords.sort_by_key(|(name, _)| name);
    let keywords = keywords.into_iter().map(|(name, arg)| list([quoted(name.to_string()), masked(arg)]));
    [hashed_name(&node.op), list(node.args.iter().map(masked)), list(keywords)]
}

fn node_item(node: &Node, number: impl Fn(Value) -> usize) -> String {
    let slots = node.op.frozen().slots.unwrap_or_default();
    let positional = node.args.iter().enumerate().filter_map(|(position, arg)| {
        let (tag, value) = match arg {
            Arg::Value(value) => ("node", number(*value).to_string()),
            Arg::List(items) if arg.as_ints().is_none() => ("list", items.len().to_string()),
            _ => constant(arg, slots.get(position))?,
        };
        Some(format!("[\"{tag}\", {value}, {position}]"))
    });
    let keywords = node.kwargs.iter().filter_map(|(name, arg)| {
        let (tag, value) = constant(arg, slots.iter().find(|slot| slot.name() == name))?;
        Some(format!("[\"kw_{tag}\", {}, {value}]", json_string(name)))
    });
    list([json_string(&hashed_name(&node.op)), list(positional.chain(keywords))])
}

fn constant(arg: &Arg, slot: Option<&recanon_ir::Slot>) -> Option<(&'static str, String)> {
    let takes_int =
        slot.is_some_and(|slot| matches!(slot.type_name().trim_end_matches('?'), "int" | "SymInt"));
    Some(match arg {
        Arg::List(_) => ("dims", format!("{:?}", arg.as_ints()?)),
        Arg::Scalar(Scalar::Bool(value)) => ("bool", value.to_string()),
        Arg::Scalar(Scalar::Int(value)) if takes_int => ("int", value.to_string()),
        Arg::DType(dtype) => ("dtype", format!("\"torch.{}\"", dtype.torch_name())),
        Arg::Str(text) => ("str", json_string(text)),
        Arg::MemoryFormat(format) => ("memfmt", format!("\"torch.{}\"", format.torch_name())),
        _ => return None,
    })
}

/// As Python writes it, with everything outside ASCII escaped.
fn json_string(text: &str) -> String {
    let escape =
        |unit: u16| if unit < 0x7f { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    serde_json::Value::from(text).to_string().encode_utf16().map(escape).collect()
}
