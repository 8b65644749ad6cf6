//! Operators on lists of tensors, as the steps of optimizers have them, spelled out for each tensor.

use std::borrow::Cow;
use std::collections::HashMap;

use recanon_ir::{Arg, Graph, Node, Op, Value};

/// A graph with the same parameters and values, in which each pointwise `_foreach_` call is one call for each
/// tensor. What such a call writes in place is also returned.
pub(crate) fn unrolled(graph: &Graph) -> Cow<'_, Graph> {
    let has_lists = graph.nodes().iter().any(|node| node.op.on_each_tensor().is_some());
    has_lists.then(|| unroll(graph)).flatten().map_or(Cow::Borrowed(graph), Cow::Owned)
}

fn unroll(graph: &Graph) -> Option<Graph> {
    let mut unrolled = Unrolled::default();
    for node in graph.nodes() {
        let mut node = node.clone();
        node.all_args_mut().for_each(|arg| *arg = unrolled.current(arg));
        let result = match (&node.args[..], node.op.on_each_tensor()) {
            ([Arg::List(items), index], _) if node.op == Op::GET_ITEM => {
                let index = index.as_int()?;
                let from_start = if index < 0 { index + items.len() as i64 } else { index };
                items.get(usize::try_from(from_start).ok()?)?.clone()
            }
            (_, Some(op)) if let Some(results) = unrolled.each(&node, &op) => Arg::List(results),
            _ => Arg::Value(unrolled.push(node)),
        };
        unrolled.results.push(result);
    }
    let outputs = graph.outputs().iter().map(|output| unrolled.current(output));
    let outputs = outputs.chain(unrolled.written.iter().copied().map(Arg::Value)).collect();
    Graph::new(graph.params().to_vec(), unrolled.nodes, Arg::List(outputs)).ok()
}

#[derive(Default)]
struct Unrolled {
    nodes: Vec<Node>,
    /// What each node of the old graph has become.
    results: Vec<Arg>,
    /// The nodes that stand for a write in place.
    written: Vec<Value>,
    /// For a value that was changed in place, the node that has its new elements.
    successors: HashMap<Value, Value>,
}

impl Unrolled {
    fn push(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value::Node(self.nodes.len() - 1)
    }

    /// `arg` of the old graph, after all writes so far.
    fn current(&self, arg: &Arg) -> Arg {
        let moved = arg.map_values(&mut |value| match value {
            Value::Node(index) => self.results[index].clone(),
            Value::Param(_) => Arg::Value(value),
        });
        moved.map_values(&mut |mut value| {
            while let Some(&next) = self.successors.get(&value) {
                value = next;
            }
            Arg::Value(value)
        })
    }

    /// `None` unless `node` has lists, all of one length.
    fn each(&mut self, node: &Node, op: &Op) -> Option<Vec<Arg>> {
        let slots = op.slots()?;
        let args: Vec<&Arg> = (0..slots.len()).map_while(|slot| node.slot(slot)).collect();
        let mut lengths =
            args.iter().filter_map(|arg| if let Arg::List(items) = arg { Some(items.len()) } else { None });
        let length = lengths.next().filter(|&first| lengths.all(|other| other == first))?;
        let results = (0..length).map(|position| {
            let mut single = Node::new(&node.name, op.clone(), Vec::new());
            for (slot, &arg) in slots.iter().zip(&args) {
                let arg = if let Arg::List(items) = arg { &items[position] } else { arg }.clone();
                if slot.is_keyword_only() {
                    single.kwargs.push((slot.name().into(), arg));
                } else {
                    single.args.push(arg);
                }
            }
            let target = single.slot(0).and_then(Arg::as_value).filter(|_| node.op.is_named_in_place());
            let result = self.push(single);
            if let Some(target) = target {
                self.successors.insert(target, result);
                self.written.push(result);
            }
            Arg::Value(result)
        });
        Some(results.collect())
    }
}
