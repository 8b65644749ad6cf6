//! What writing to memory means for dead code and for the order of nodes.

use recanon_ir::{Arg, Graph, Inputs, Node, OpClass, Value};

/// Values are numbered parameters first, then nodes.
pub(super) fn number(graph: &Graph, value: Value) -> usize {
    match value {
        Value::Param(index) => index,
        Value::Node(index) => graph.params().len() + index,
    }
}

/// The arguments that `node` may write to. Without a schema, that is any of them.
fn written(node: &Node) -> impl Iterator<Item = &Arg> {
    let slots = node.op.frozen().slots.unwrap_or_default().iter().enumerate();
    let declared = slots.filter(|(_, slot)| slot.is_written()).filter_map(|(index, _)| node.slot(index));
    declared.chain(node.all_args().filter(|_| node.op.frozen().class == OpClass::Unknown))
}

pub(super) struct Effects {
    /// For each value, whether an output or a write needs it.
    pub(super) live: Vec<bool>,
    /// For each value, the last write before it to each buffer that it reads. Reads before a write have none,
    /// so these edges fix the order of all that touches a written buffer, and of nothing else.
    pub(super) after: Vec<Vec<usize>>,
    /// For each parameter, whether it shares a written buffer with another.
    pub(super) shares_written_buffer: Vec<bool>,
}

impl Effects {
    pub(super) fn of(graph: &Graph, inputs: &Inputs) -> Effects {
        let (params, nodes) = (graph.params().len(), graph.nodes());
        let count = params + nodes.len();
        let operands = |node: &Node, visit: &mut dyn FnMut(usize)| {
            node.all_args().for_each(|arg| arg.for_each_value(&mut |value| visit(number(graph, value))));
        };
        let mut live = vec![false; count];
        graph.output().for_each_value(&mut |value| live[number(graph, value)] = true);
        let mut has_writes = false;
        for (index, node) in nodes.iter().enumerate().rev() {
            let writes = written(node).next().is_some();
            has_writes |= writes;
            live[params + index] |=
                writes || matches!(node.op.frozen().class, OpClass::Effect | OpClass::Unknown);
            if live[params + index] {
                operands(node, &mut |operand| live[operand] = true);
            }
        }

        let mut effects =
            Effects { live, after: vec![Vec::new(); count], shares_written_buffer: vec![false; params] };
        if !has_writes {
            return effects;
        }
        // Buffers are named by the value that owns them; alias groups follow the values.
        let mut buffer: Vec<usize> = (0..count).collect();
        for (index, tensor) in inputs.tensors() {
            buffer[index] = tensor.alias_group.map_or(index, |group| count + group);
        }
        let mut last_write = vec![None; count + inputs.alias_group_bytes().len()];
        for (index, node) in nodes.iter().enumerate().filter(|(index, _)| effects.live[params + index]) {
            let (value, mut read) = (params + index, Vec::new());
            operands(node, &mut |operand| read.push(buffer[operand]));
            effects.after[value] = read.iter().filter_map(|&buffer| last_write[buffer]).collect();
            let mut may_alias = matches!(node.op.frozen().class, OpClass::View | OpClass::GetItem);
            for arg in written(node) {
                may_alias = true;
                arg.for_each_value(&mut |target| last_write[buffer[number(graph, target)]] = Some(value));
            }
            if let Some(&first) = read.first().filter(|_| may_alias) {
                buffer[value] = first;
            }
        }
        for (index, shares) in effects.shares_written_buffer.iter_mut().enumerate() {
            *shares = buffer[index] >= count && last_write[buffer[index]].is_some();
        }
        effects
    }
}
