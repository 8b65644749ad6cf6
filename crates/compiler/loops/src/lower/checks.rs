//! Eager fails on a bad index or divisor even if no result depends on it, while a kernel checks only what it computes.
//! So a call whose result may not be computed whole gets a tensor that does nothing but check.

use recanon_ir::operator::{Assembly, Copying};
use recanon_ir::{Arg, Graph, Node, OpClass, Operator, Passage, Value};

use super::inferred::Inferred;

/// Whatever the operator, every element of these is read.
static INDEX_SLOTS: [&str; 2] = ["index", "indices"];

/// For each node, whether computing the outputs is sure to compute all of it.
pub(super) fn computed_whole(graph: &Graph, inferred: &Inferred) -> Vec<bool> {
    let mut is_whole = vec![false; graph.nodes().len()];
    // Writing in place can replace values before anything reads them.
    let writes_to_a_result =
        |node: &Node| node.op.is_in_place() && !matches!(node.slot(0), Some(Arg::Value(Value::Param(_))));
    if graph.nodes().iter().any(writes_to_a_result) {
        return is_whole;
    }
    mark(&mut is_whole, graph.output());
    for (index, node) in graph.nodes().iter().enumerate().rev() {
        let is_empty =
            inferred.tensor(&Arg::Value(Value::Node(index))).is_some_and(|it| it.layout.count() == 0);
        if node.op.is_in_place() {
            // Unless it is overwritten in turn.
            let mut later = graph.nodes()[index + 1..].iter();
            is_whole[index] = !later.any(|it| it.op.is_in_place() && it.slot(0) == node.slot(0));
        }
        if is_whole[index] && !is_empty {
            read_whole(node, graph).into_iter().for_each(|arg| mark(&mut is_whole, arg));
        }
    }
    is_whole
}

fn read_whole<'a>(node: &'a Node, graph: &Graph) -> Vec<&'a Arg> {
    let reads_all = match (node.op.class(), node.args.first()) {
        // One part of a split is not all of it, but any result of a reduction takes all of its operand.
        (OpClass::GetItem, Some(&Arg::Value(Value::Node(of)))) => {
            graph.nodes()[of].op.class() != OpClass::View
        }
        _ => match node.op.operator() {
            Some(Operator::Copying(Copying::Copy | Copying::CopyInPlace)) => {
                return Vec::from_iter(node.named_slot("src"));
            }
            Some(Operator::Pointwise(_) | Operator::Reduction(_) | Operator::Scan(_)) => true,
            Some(Operator::Assembly(Assembly::Cat | Assembly::Flip | Assembly::Repeat)) => true,
            _ => node.op.passage() == Some(Passage::Whole),
        },
    };
    match reads_all {
        true => node.all_args().collect(),
        false => INDEX_SLOTS.iter().filter_map(|slot| node.named_slot(slot)).collect(),
    }
}

fn mark(is_whole: &mut [bool], arg: &Arg) {
    arg.for_each_value(&mut |value| {
        if let Value::Node(index) = value {
            is_whole[index] = true;
        }
    });
}
