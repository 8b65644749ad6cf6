//! What matching needs of each node, packed so that the nodes themselves are seldom read: they lie scattered
//! in memory, and waiting for them would take most of the time.

use recanon_ir::{Arg, Graph, Node, Passage, Value};

use crate::op_set;

/// The [`op_set::bit`]s of the operators that give a node's arguments, and of those that give theirs. The lowest
/// bit is always set.
pub(crate) type Ancestry = [u64; 2];

#[derive(Clone, Copy)]
pub(crate) struct Summary {
    pub(crate) row: u16,
    pub(crate) passage: Option<Passage>,
    pub(crate) commutes: bool,
    /// The first two arguments: `2 * i` for node `i`, `2 * i + 1` for parameter `i`, and all ones otherwise.
    first_values: [u32; 2],
}

impl Summary {
    pub(crate) fn of(node: &Node) -> Summary {
        let packed = |slot: usize| match node.args.get(slot)?.as_value()? {
            Value::Node(index) => u32::try_from(2 * index).ok(),
            Value::Param(index) => u32::try_from(2 * index + 1).ok(),
        };
        Summary {
            row: op_set::row(&node.op),
            passage: node.op.passage(),
            commutes: commutes(node),
            first_values: [0, 1].map(|slot| packed(slot).unwrap_or(u32::MAX)),
        }
    }

    /// The value in `slot`, if the summary has it.
    #[inline]
    pub(crate) fn value(&self, slot: usize) -> Option<Value> {
        let packed = *self.first_values.get(slot).filter(|&&packed| packed != u32::MAX)? as usize;
        Some(if packed.is_multiple_of(2) { Value::Node(packed / 2) } else { Value::Param(packed / 2) })
    }
}

/// The ancestry of each node. With `through_views`, a cast or a view also stands for what lies behind it.
pub(crate) fn ancestries(graph: &Graph, through_views: bool) -> Vec<Ancestry> {
    let merge = |all: Ancestry, one: Ancestry| [all[0] | one[0], all[1] | one[1]];
    // What each node adds to the ancestry of its users.
    let mut gifts: Vec<Ancestry> = Vec::with_capacity(graph.nodes().len());
    let ancestry = |node: &Node| {
        let gift = |arg: &Arg| if let Arg::Value(Value::Node(at)) = arg { gifts[*at] } else { [0; 2] };
        let ancestry = node.all_args().map(gift).fold([1; 2], merge);
        let behind = node.op.passage().filter(|_| through_views).and_then(|_| node.slot(0)).map(gift);
        gifts.push(merge([op_set::bit(&node.op), ancestry[0]], behind.unwrap_or_default()));
        ancestry
    };
    graph.nodes().iter().map(ancestry).collect()
}

/// Whether the first two arguments of `node` can change places.
pub(crate) fn commutes(node: &Node) -> bool {
    // Whatever else such a call is given scales one operand, unless it is 1.
    let is_one = |arg: &Arg| matches!(arg, Arg::Scalar(factor) if factor.as_f64() == 1.0);
    node.op.is_commutative()
        && ((node.args.len() == 2 && node.kwargs.is_empty())
            || (2..).map_while(|slot| node.slot(slot)).all(is_one))
}
