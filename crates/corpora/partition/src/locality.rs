//! The order that Inductor gives an inference graph between logging it and the hook's seeing it. Regions depend on it.

use recanon_ir::operator::External;
use recanon_ir::{Arg, Graph, OpClass, Value};

use crate::groups::{self, writes};

/// Going backwards, each value is moved to just before its first user. Nothing is moved past a write.
pub(crate) fn reordered(graph: &Graph) -> Option<Graph> {
    let (nodes, users, end) = (graph.nodes(), groups::users(graph), graph.nodes().len());
    // A ring through the nodes and the `return`, which is at `end`.
    let mut before = Vec::from_iter((0..=end).map(|at| at.checked_sub(1).unwrap_or(end)));
    let mut after = Vec::from_iter((0..=end).map(|at| (at + 1) % (end + 1)));
    let earlier_writes = nodes
        .iter()
        .scan(0, |count, node| Some(std::mem::replace(count, *count + usize::from(writes(node)))));
    let earlier_writes = Vec::from_iter(earlier_writes.chain([nodes.iter().filter(|it| writes(it)).count()]));
    let first_copy = nodes.iter().position(|node| node.op.name() == "aten.copy_.default");
    let (mut order, mut is_placed, mut current) = (Vec::new(), vec![false; end + 1], end);
    while !std::mem::replace(&mut is_placed[current], true) {
        let mut visit = |value| {
            let Value::Node(used) = value else { return };
            if nodes[used].op.class() != OpClass::GetItem
                && !nodes[used].op.is(External::Wait)
                && earlier_writes[used] == earlier_writes[current]
                && users[used].iter().all(|&user| is_placed[user])
            {
                let (left, right) = (before[used], after[used]);
                (after[left], before[right]) = (right, left);
                let left = before[current];
                (after[left], before[used], after[used], before[current]) = (used, left, current, used);
            }
        };
        match nodes.get(current) {
            _ if first_copy.is_some_and(|first| current >= first) => {}
            Some(node) => node.all_args().for_each(|arg| arg.for_each_value(&mut visit)),
            None => graph.output().for_each_value(&mut visit),
        }
        order.extend((current < end).then_some(current));
        current = before[current];
    }
    order.reverse();
    in_order(graph, &order)
}

fn in_order(graph: &Graph, order: &[usize]) -> Option<Graph> {
    let mut places = vec![0; graph.nodes().len()];
    order.iter().enumerate().for_each(|(place, &node)| places[node] = place);
    let mut moved =
        |value| Arg::Value(if let Value::Node(node) = value { Value::Node(places[node]) } else { value });
    let sources = graph.nodes().iter().scan(None, |latest, node| {
        *latest = node.source.as_ref().or(*latest);
        Some(*latest)
    });
    let sources = Vec::from_iter(sources);
    let nodes = order.iter().map(|&index| {
        let mut node = graph.nodes()[index].clone();
        node.source = sources[index].cloned();
        node.all_args_mut().for_each(|arg| *arg = arg.map_values(&mut moved));
        node
    });
    let nodes = nodes.collect();
    Graph::new(graph.params().into(), nodes, graph.output().map_values(&mut moved)).ok()
}
