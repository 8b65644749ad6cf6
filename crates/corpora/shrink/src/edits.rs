//! The ways to make a graph smaller.

use std::collections::BTreeSet;

use recanon_ir::{Arg, InputSpec, Node, OpClass, Slot, TensorSpec, Type, Value};

use crate::case::Case;

/// A kind of part that a case may be able to do without.
pub(crate) struct Edit {
    /// The parts that a case has, by position.
    pub(crate) parts: fn(&Case) -> Vec<usize>,
    /// The case without some of them.
    pub(crate) without: fn(&Case, &[usize]) -> Option<Case>,
}

/// Removes nodes. What they gave the rest becomes an input, and what the rest gave them becomes an output.
pub(crate) const NODES: Edit = Edit {
    parts: |case| positions(case.graph.nodes(), |node| node.op.class() != OpClass::GetItem),
    without: without_nodes,
};

/// Drops outputs, and the nodes that only they need.
pub(crate) const OUTPUTS: Edit = Edit {
    parts: |case| positions(case.graph.outputs(), |_| true),
    without: |case, dropped| {
        let outputs = case.graph.outputs().iter().enumerate().filter(|(index, _)| !dropped.contains(index));
        live_part(case, case.graph.nodes(), &Vec::from_iter(outputs.map(|(_, output)| output.clone())), &[])
    },
};

/// Puts what a node is computed from in its place, which shortens a chain without breaking it.
/// `OPERAND` says which way to go back, counting from the operand that is defined last.
pub(crate) fn links<const OPERAND: usize>() -> Edit {
    Edit {
        parts: |case| {
            (0..case.graph.nodes().len()).filter(|&index| bypass(case, index, OPERAND).is_some()).collect()
        },
        without: |case, bypassed| without_links(case, bypassed, OPERAND),
    }
}

/// Makes inputs contiguous, each in a storage of its own.
pub(crate) const LAYOUTS: Edit = Edit {
    parts: |case| {
        positions(case.inputs.specs(), |spec| spec.as_tensor().is_some_and(|tensor| !is_plain(tensor)))
    },
    without: |case, chosen| {
        let mut specs = case.inputs.specs().to_vec();
        for &index in chosen {
            let tensor = specs[index].as_tensor()?;
            specs[index] = plain(tensor, tensor.shape().to_vec())?;
        }
        case.with_specs(specs)
    },
};

pub(crate) fn is_plain(tensor: &TensorSpec) -> bool {
    tensor.has_default_strides() && tensor.offset() == 0 && tensor.alias_group.is_none()
}

/// A contiguous tensor of `shape` that is filled as `old` is.
pub(crate) fn plain(old: &TensorSpec, shape: Vec<u64>) -> Option<InputSpec> {
    let mut new = TensorSpec::contiguous(old.dtype(), shape).ok()?;
    (new.device, new.generator) = (old.device.clone(), old.generator.clone());
    Some(InputSpec::Tensor(new))
}

fn positions<T>(items: &[T], is_chosen: impl Fn(&T) -> bool) -> Vec<usize> {
    (0..items.len()).filter(|&index| is_chosen(&items[index])).collect()
}

fn mark_nodes<'a>(marks: &mut [bool], args: impl IntoIterator<Item = &'a Arg>) {
    for arg in args {
        arg.for_each_value(&mut |value| {
            if let Value::Node(index) = value {
                marks[index] = true;
            }
        });
    }
}

fn has_effect(node: &Node) -> bool {
    node.op.class() == OpClass::Effect
        || node.op.slots().is_some_and(|slots| slots.iter().any(Slot::is_written))
}

fn without_nodes(case: &Case, removed: &[usize]) -> Option<Case> {
    let nodes = case.graph.nodes();
    let mut kept = vec![true; nodes.len()];
    removed.iter().for_each(|&index| kept[index] = false);
    let (mut wanted, mut used) = (vec![false; nodes.len()], vec![false; nodes.len()]);
    mark_nodes(&mut wanted, case.graph.outputs());
    for (index, node) in nodes.iter().enumerate() {
        // One of several results comes and goes with its call.
        if let (OpClass::GetItem, Some(Arg::Value(Value::Node(call)))) = (node.op.class(), node.args.first())
        {
            kept[index] = kept[*call];
        }
        mark_nodes(if kept[index] { &mut used } else { &mut wanted }, node.all_args());
    }
    let is_output = |&index: &usize| {
        let is_constant = matches!(case.types.of(Value::Node(index)), Type::Constant(_));
        kept[index] && !is_constant && (wanted[index] || !(used[index] || has_effect(&nodes[index])))
    };
    let outputs = (0..nodes.len()).filter(is_output).map(|index| Arg::Value(Value::Node(index)));
    case.rebuild(nodes, &kept, &outputs.collect::<Vec<_>>())
}

/// The case of what `outputs` and the effects need, but for the effects of the `skipped` nodes.
fn live_part(case: &Case, nodes: &[Node], outputs: &[Arg], skipped: &[usize]) -> Option<Case> {
    let mut live = vec![false; nodes.len()];
    mark_nodes(&mut live, outputs);
    for (index, node) in nodes.iter().enumerate().rev() {
        live[index] |= has_effect(node) && !skipped.contains(&index);
        if live[index] {
            mark_nodes(&mut live, node.all_args());
        }
    }
    case.rebuild(nodes, &live, outputs)
}

/// The nearest value with a node's own dtype and shape, going back through one operand and then first ones.
fn bypass(case: &Case, index: usize, operand: usize) -> Option<Value> {
    let kind = |value| case.types.of(value).as_tensor().map(|tensor| (tensor.dtype(), tensor.shape()));
    let wanted = kind(Value::Node(index))?;
    let operands: BTreeSet<Value> = case.graph.nodes()[index].all_args().filter_map(Arg::as_value).collect();
    let mut ancestors = std::iter::successors(operands.into_iter().nth_back(operand), |&value| match value {
        Value::Node(index) => case.graph.nodes()[index].args.first()?.as_value(),
        Value::Param(_) => None,
    });
    ancestors.find(|&value| kind(value) == Some(wanted))
}

fn without_links(case: &Case, bypassed: &[usize], operand: usize) -> Option<Case> {
    let mut nodes = case.graph.nodes().to_vec();
    let mut targets: Vec<Value> = Vec::new();
    let target =
        |targets: &[Value], value| if let Value::Node(index) = value { targets[index] } else { value };
    let redirected =
        |targets: &[Value], arg: &Arg| arg.map_values(&mut |value| Arg::Value(target(targets, value)));
    for (index, node) in nodes.iter_mut().enumerate() {
        node.all_args_mut().for_each(|arg| *arg = redirected(&targets, arg));
        let is_bypassed = bypassed.contains(&index);
        targets.push(if is_bypassed {
            target(&targets, bypass(case, index, operand)?)
        } else {
            Value::Node(index)
        });
    }
    let outputs: Vec<Arg> = case.graph.outputs().iter().map(|output| redirected(&targets, output)).collect();
    live_part(case, &nodes, &outputs, bypassed)
}
