//! What writing to memory means for dead code and for the order of nodes.

use recanon_ir::{Graph, Inputs, Node, OpClass, Value};

/// Values are numbered parameters first, then nodes.
pub(super) fn number(graph: &Graph, value: Value) -> usize {
    match value {
        Value::Param(index) => index,
        Value::Node(index) => graph.params().len() + index,
    }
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
        let mut writes = vec![false; nodes.len()];
        for (index, node) in nodes.iter().enumerate().rev() {
            // An operator that we do not know, and whose result nobody needs, is there for its effect.
            let for_effect = node.op.class() == OpClass::Unknown && !live[params + index];
            writes[index] =
                node.op.is_in_place() || for_effect || node.kwargs.iter().any(|(name, _)| name == "out");
            live[params + index] |= writes[index];
            if live[params + index] {
                operands(node, &mut |operand| live[operand] = true);
            }
        }

        let mut effects =
            Effects { live, after: vec![Vec::new(); count], shares_written_buffer: vec![false; params] };
        if !writes.contains(&true) {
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
            let may_alias = writes[index]
                || matches!(node.op.class(), OpClass::View | OpClass::GetItem | OpClass::Unknown);
            if let Some(&first) = read.first().filter(|_| may_alias) {
                buffer[value] = first;
            }
            let written = if node.op.slots().is_some() && node.op.is_in_place() { 1 } else { read.len() };
            read.iter()
                .take(written)
                .filter(|_| writes[index])
                .for_each(|&buffer| last_write[buffer] = Some(value));
        }
        for (index, shares) in effects.shares_written_buffer.iter_mut().enumerate() {
            *shares = buffer[index] >= count && last_write[buffer[index]].is_some();
        }
        effects
    }
}
