//! Which values of a graph depend on which.

use std::collections::BTreeSet;

use recanon_ir::{Arg, Graph, Node, Value};

/// The values that `args` are computed from, their own included, through the arguments that `follows` accepts by
/// node and position. Parameters come first, then nodes in the order that they run.
pub(crate) fn origins<'a>(
    graph: &Graph,
    args: impl IntoIterator<Item = &'a Arg>,
    follows: impl Fn(&Node, usize) -> bool,
) -> BTreeSet<Value> {
    let (mut reached, mut todo) = (BTreeSet::new(), Vec::new());
    args.into_iter().for_each(|arg| arg.for_each_value(&mut |value| todo.push(value)));
    while let Some(value) = todo.pop() {
        if let (true, Value::Node(index)) = (reached.insert(value), value) {
            let node = &graph.nodes()[index];
            let followed = node.all_args().enumerate().filter(|&(position, _)| follows(node, position));
            followed.for_each(|(_, arg)| arg.for_each_value(&mut |value| todo.push(value)));
        }
    }
    reached
}

/// The nodes that `arg` is computed from, in the order that they run.
pub(crate) fn upstream(graph: &Graph, arg: &Arg) -> Vec<usize> {
    let origins = origins(graph, [arg], |_, _| true).into_iter();
    origins.filter_map(|value| if let Value::Node(index) = value { Some(index) } else { None }).collect()
}

/// What a graph returns, and what it writes in place.
pub(crate) fn results(graph: &Graph) -> Vec<Arg> {
    let mut results = Vec::new();
    graph.output().for_each_value(&mut |value| results.push(Arg::Value(value)));
    let written = graph.nodes().iter().enumerate().filter(|(_, node)| node.op.is_named_in_place());
    results.extend(written.map(|(index, _)| Arg::Value(Value::Node(index))));
    results
}

/// The nodes that use each value.
pub(crate) struct Users(BTreeSet<(Value, usize)>);

impl Users {
    pub(crate) fn new(graph: &Graph) -> Users {
        let mut uses = Vec::new();
        for (index, node) in graph.nodes().iter().enumerate() {
            node.all_args().for_each(|arg| arg.for_each_value(&mut |value| uses.push((value, index))));
        }
        Users(uses.into_iter().collect())
    }

    /// The nodes that depend on the parameter `input`, in the order that they run.
    pub(crate) fn downstream(&self, input: usize) -> Vec<usize> {
        let (mut reached, mut todo) = (BTreeSet::new(), vec![Value::Param(input)]);
        while let Some(value) = todo.pop() {
            let users = self.0.range((value, 0)..=(value, usize::MAX)).map(|&(_, user)| user);
            todo.extend(users.filter(|&user| reached.insert(user)).map(Value::Node));
        }
        reached.into_iter().collect()
    }
}
