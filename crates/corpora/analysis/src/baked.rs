//! Element counts that were written into a pattern as numbers, and so suit only some of its points.

use recanon_ir::operator::{Pointwise, Reduction, View};
use recanon_ir::{Arg, Graph, OpClass, Operator, Scalar, Types, Value};

use crate::ranges::Typed;

/// Smaller counts are too often met by chance: 0.5, a momentum of 0.1, or a dropout scale of 10/9.
const LEAST_COUNT: u64 = 12;

/// A literal that is an element count at some points and not at others.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BakedCount {
    /// The node that multiplies or divides by it.
    pub node: usize,
    /// The number as written: N, 1/N or N/(N-1).
    pub literal: Scalar,
    /// N.
    pub count: u64,
    /// Each point at which the count is another, with the count there.
    pub misfits: Vec<(usize, u64)>,
}

/// Finds baked counts in `graph`, given its types at each of its points.
///
/// A count is that of a reduction or of an `expand`. The evidence is circumstantial: a literal that equals such
/// a count at one point, where no count of the graph equals it at all of them.
pub fn baked_counts(graph: &Graph, points: &[&Types]) -> Vec<BakedCount> {
    let count_at = |index: usize, types: &Types| {
        let node = &graph.nodes()[index];
        // Nothing divides by the length of a softmax, whose scale is easily mistaken for it.
        let sums_exponentials =
            Typed { graph, types }.node(node.slot(0)?).is_some_and(|operand| operand.op.is(Pointwise::Exp));
        match node.op.operator()? {
            _ if sums_exponentials => None,
            Operator::Reduction(Reduction::Sum | Reduction::Mean | Reduction::Var | Reduction::VarMean)
                if node.op.class() == OpClass::Reduction =>
            {
                Typed { graph, types }.reduced_count(index)
            }
            Operator::View(View::Expand) => types
                .of(Value::Node(index))
                .as_tensor()?
                .element_count()
                .checked_div(types.tensor(node.slot(0)?)?.element_count()),
            _ => None,
        }
    };
    let counts: Vec<Vec<u64>> = (0..graph.nodes().len())
        .filter_map(|index| points.iter().map(|types| count_at(index, types)).collect())
        .collect();
    let baked = graph.nodes().iter().enumerate().filter_map(|(index, node)| {
        let (Operator::Pointwise(Pointwise::Mul | Pointwise::Div), Some(&Arg::Scalar(literal))) =
            (node.op.operator()?, node.slot(1))
        else {
            return None;
        };
        let count = count_in(literal.as_f64())?;
        let misfits = |counts: &Vec<u64>| {
            counts.iter().copied().enumerate().filter(|&(_, other)| other != count).collect::<Vec<_>>()
        };
        let misfits =
            counts.iter().filter(|counts| counts.contains(&count)).map(misfits).min_by_key(Vec::len)?;
        (!misfits.is_empty()).then_some(BakedCount { node: index, literal, count, misfits })
    });
    baked.collect()
}

/// The N of which `literal` is N, 1/N or N/(N-1).
fn count_in(literal: f64) -> Option<u64> {
    let is_whole = |count: &f64| {
        (count - count.round()).abs() < 1e-4 + count * 1e-9 && count.round() >= LEAST_COUNT as f64
    };
    [literal, 1.0 / literal, literal / (literal - 1.0)]
        .into_iter()
        .find(is_whole)
        .map(|count| count.round() as u64)
}
