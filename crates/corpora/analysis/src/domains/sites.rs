//! The operands that not every value suits.

use recanon_ir::operator::{Domain, Pointwise, Unshaped};
use recanon_ir::{Arg, DType, Graph, Node, Operator, Value};

use crate::ranges::{Interval, Typed};

/// Slots of operators that were not decomposed, and take a root or divide themselves.
const POSITIVE_SLOTS: [&str; 5] =
    ["running_var", "exp_avg_sqs", "max_exp_avg_sqs", "state_sums", "state_steps"];

pub(super) struct Site<'a> {
    pub(super) node: usize,
    pub(super) operand: &'a Arg,
    pub(super) domain: Domain,
    /// The greatest value of the node's type.
    largest: f64,
}

impl Site<'_> {
    /// How far `reach` goes outside the domain. Touching its edge counts for nothing, as floats all but never do.
    pub(super) fn excess(&self, reach: Interval) -> f64 {
        match self.domain {
            Domain::Above(floor) => floor - reach.low,
            Domain::Between(low, high) => (low - reach.low).max(0.0) + (reach.high - high).max(0.0),
            Domain::Divisor => reach.high.min(-reach.low),
            Domain::Exponent(factor) => reach.high * factor - self.largest.ln(),
            Domain::Base(power) => reach.high.max(-reach.low) - self.largest.powf(power.recip()),
        }
        .max(0.0)
    }
}

fn operands(node: &Node) -> Vec<(&Arg, Domain)> {
    let is_natural = |power: f64| power >= 0.0 && power.fract() == 0.0;
    let operator = node.op.out_of_place();
    let domain = match (operator, node.slot(1)) {
        (Some(Operator::Pointwise(Pointwise::Pow)), Some(Arg::Scalar(power)))
            if is_natural(power.as_f64()) =>
        {
            (power.as_f64() > 1.0).then_some((&[0][..], Domain::Base(power.as_f64())))
        }
        // It clamps its operand if it is given an epsilon.
        (Some(Operator::Unshaped(Unshaped::Logit)), epsilon) if epsilon != Some(&Arg::None) => None,
        _ => operator.and_then(|operator| operator.definition().domain),
    };
    let mut found: Vec<_> = match domain {
        Some((slots, domain)) => slots.iter().filter_map(|&slot| Some((node.slot(slot)?, domain))).collect(),
        None => {
            let slots = node.op.slots().unwrap_or_default().iter().enumerate();
            let positive = slots.filter(|(_, slot)| POSITIVE_SLOTS.contains(&slot.name()));
            let tensors = positive.filter_map(|(slot, _)| node.slot(slot)).flat_map(|arg| match arg {
                Arg::List(items) => items,
                single => std::slice::from_ref(single),
            });
            tensors.map(|operand| (operand, Domain::Above(0.0))).collect()
        }
    };
    found.retain(|(operand, _)| operand.as_value().is_some());
    found
}

/// In the order of their nodes.
pub(super) fn all(typed: Typed<'_>) -> Vec<Site<'_>> {
    let sites = typed.graph.nodes().iter().enumerate().flat_map(|(at, node)| {
        let largest = match typed.types.of(Value::Node(at)).as_tensor().map(|tensor| tensor.dtype()) {
            Some(DType::F16) => 65504.0,
            Some(DType::F64) => f64::MAX,
            _ => f32::MAX.into(),
        };
        operands(node).into_iter().map(move |(operand, domain)| Site { node: at, operand, domain, largest })
    });
    sites.collect()
}

/// Whether `graph` has a site, which can be told without inferring types.
pub(crate) fn may_leave_domain(graph: &Graph) -> bool {
    graph.nodes().iter().any(|node| !operands(node).is_empty())
}

/// The operands at whose 0 the result is not finite.
pub(crate) fn poles(graph: &Graph) -> impl Iterator<Item = &Arg> {
    graph.nodes().iter().flat_map(|node| {
        let is_infinite = node.op.definition().is_some_and(|definition| definition.has_pole);
        let poles =
            operands(node).into_iter().filter(move |&(_, domain)| is_infinite || domain == Domain::Divisor);
        poles.map(|(operand, _)| operand)
    })
}
