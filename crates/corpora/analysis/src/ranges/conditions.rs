//! Comparisons, and what a `where` that depends on one says about the value that it picks.

use recanon_ir::operator::Pointwise::{
    self, BitwiseAnd, BitwiseNot, BitwiseOr, LogicalAnd, LogicalNot, LogicalOr,
};
use recanon_ir::operator::{Assembly, Copying, Range, View};
use recanon_ir::{Arg, DType, Node, Op, OpClass, Operator};

use super::{Interval, Ranges};

/// How many logical operators and views are followed from a `where` to its comparisons.
const MAX_DEPTH: usize = 6;

/// Whether `op` is a view that only adds dimensions.
fn only_widens(op: &Op) -> bool {
    matches!(op.operator(), Some(Operator::View(View::Unsqueeze | View::Expand)))
}

impl Ranges<'_> {
    pub(super) fn logic(&self, node: &Node, operator: Pointwise) -> Option<Interval> {
        let (a, b) = (self.operand(node, 0)?, self.operand(node, 1));
        let are_flags = Interval::TRUTH.contains(a.hull(b.unwrap_or(a)));
        match operator {
            LogicalNot if are_flags => a.map(|flag| 1.0 - flag),
            BitwiseNot if self.typed.types.tensor(node.slot(0)?)?.dtype() == DType::Bool => {
                a.map(|flag| 1.0 - flag)
            }
            BitwiseAnd | LogicalAnd if are_flags => a.combine(b?, f64::min),
            BitwiseOr | LogicalOr if are_flags => a.combine(b?, f64::max),
            BitwiseAnd if b?.low >= 0.0 => Some(Interval::new(0.0, b?.high)),
            _ => None,
        }
    }

    pub(super) fn choice(&self, node: &Node) -> Option<Interval> {
        let condition = node.slot(0)?;
        let flags = self.of(condition).unwrap_or(Interval::TRUTH);
        let branches = [(node.slot(1)?, true, flags.high > 0.0), (node.slot(2)?, false, flags.low == 0.0)];
        let taken = branches.into_iter().filter(|(.., is_possible)| *is_possible);
        let intervals =
            taken.map(|(value, holds, _)| Some(self.given(condition, holds, value, self.of(value)?, 0)));
        intervals.reduce(|a, b| Some(a?.hull(b?)))?
    }

    /// Narrows `interval`, that of the integers `value`, to where `condition` is `holds`.
    fn given(&self, condition: &Arg, holds: bool, value: &Arg, interval: Interval, depth: usize) -> Interval {
        let narrowed = self.typed.node(condition).filter(|_| depth < MAX_DEPTH).and_then(|node| {
            let through =
                |slot, holds, interval| Some(self.given(node.slot(slot)?, holds, value, interval, depth + 1));
            match (node.op.operator()?, holds) {
                (Operator::Pointwise(LogicalNot | BitwiseNot), _) => through(0, !holds, interval),
                (Operator::Pointwise(BitwiseAnd | LogicalAnd), true)
                | (Operator::Pointwise(BitwiseOr | LogicalOr), false) => {
                    through(1, holds, through(0, holds, interval)?)
                }
                _ if only_widens(&node.op) => through(0, holds, interval),
                (operator, _)
                    if let Some(Range::Comparison(outcomes)) = operator.definition().range
                        && self.under_views(node.slot(0)?) == self.under_views(value) =>
                {
                    self.typed.types.tensor(value).filter(|tensor| tensor.dtype().is_integer())?;
                    let (other, [below, equal, above]) =
                        (self.operand(node, 1)?, outcomes.map(|outcome| outcome == holds));
                    let marker = Some(other).filter(|other| !equal && other.low == other.high);
                    let interval =
                        marker.and_then(|marker| self.apart_from(value, marker)).unwrap_or(interval);
                    let parts = [
                        below
                            .then(|| Interval::new(interval.low, interval.high.min(other.high.ceil() - 1.0))),
                        equal.then(|| {
                            Interval::new(interval.low.max(other.low), interval.high.min(other.high))
                        }),
                        above
                            .then(|| Interval::new(interval.low.max(other.low.floor() + 1.0), interval.high)),
                    ];
                    parts.into_iter().flatten().filter(|part| part.low <= part.high).reduce(Interval::hull)
                }
                _ => None,
            }
        });
        narrowed.unwrap_or(interval)
    }

    /// The interval of `arg` without `marker`, if that was put in as padding or by a mask, as -100 is for labels.
    fn apart_from<'b>(&'b self, mut arg: &'b Arg, marker: Interval) -> Option<Interval> {
        loop {
            let node = self.typed.node(arg)?;
            let is_marker = |slot| self.operand(node, slot) == Some(marker);
            arg = match node.op.operator() {
                Some(
                    Operator::Assembly(Assembly::ConstantPad) | Operator::Pointwise(Pointwise::MaskedFill),
                ) if is_marker(2) => return self.operand(node, 0),
                Some(Operator::Pointwise(Pointwise::Where)) if is_marker(1) => return self.operand(node, 2),
                Some(Operator::Pointwise(Pointwise::Where)) if is_marker(2) => return self.operand(node, 1),
                _ if node.op.is(Copying::Clone) || node.op.class() == OpClass::View => node.slot(0)?,
                _ => return None,
            };
        }
    }

    /// `arg` without the views that only add dimensions.
    fn under_views<'b>(&'b self, mut arg: &'b Arg) -> &'b Arg {
        while let Some(node) = self.typed.node(arg).filter(|node| only_widens(&node.op))
            && let Some(base) = node.slot(0)
        {
            arg = base;
        }
        arg
    }
}
