//! The operands that not every value suits.

use recanon_ir::{Arg, DType, Graph, Node, Value};

use crate::ranges::{Interval, Typed};

/// Slots of operators that were not decomposed, and take a root or divide themselves.
const POSITIVE_SLOTS: [&str; 5] =
    ["running_var", "exp_avg_sqs", "max_exp_avg_sqs", "state_sums", "state_steps"];

/// Where an operand must lie.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Domain {
    Above(f64),
    Between(f64, f64),
    /// On one side of 0.
    Divisor,
    /// Low enough that this multiple of it has an exponential that the result's type holds.
    Exponent(f64),
    /// Small enough that the result's type holds this power of it.
    Base(f64),
}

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
    let is_natural = |exponent: &Arg| matches!(exponent, Arg::Scalar(power) if power.as_f64() >= 0.0 && power.as_f64().fract() == 0.0);
    let one = |slot, domain| Vec::from_iter(node.slot(slot).map(|operand| (operand, domain)));
    let mut found = match node.op.short_name().trim_end_matches('_') {
        "rsqrt" | "sqrt" | "log" | "log2" | "log10" => one(0, Domain::Above(0.0)),
        "pow" if !node.slot(1).is_some_and(is_natural) => one(0, Domain::Above(0.0)),
        "pow"
            if let Some(Arg::Scalar(power)) = node.slot(1)
                && power.as_f64() > 1.0 =>
        {
            one(0, Domain::Base(power.as_f64()))
        }
        "square" => one(0, Domain::Base(2.0)),
        "xlogy" => one(1, Domain::Above(0.0)),
        "log1p" => one(0, Domain::Above(-1.0)),
        "acosh" => one(0, Domain::Above(1.0)),
        "acos" | "asin" | "atanh" | "erfinv" => one(0, Domain::Between(-1.0, 1.0)),
        "logit" if node.slot(1) == Some(&Arg::None) => one(0, Domain::Between(0.0, 1.0)),
        "binary_cross_entropy" => [0, 1].map(|slot| one(slot, Domain::Between(0.0, 1.0))).concat(),
        "reciprocal" => one(0, Domain::Divisor),
        "div" | "floor_divide" | "remainder" | "fmod" => one(1, Domain::Divisor),
        "addcdiv" => one(2, Domain::Divisor),
        "exp" | "expm1" => one(0, Domain::Exponent(1.0)),
        "exp2" => one(0, Domain::Exponent(std::f64::consts::LN_2)),
        _ => {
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
        let is_infinite = matches!(node.op.short_name(), "rsqrt" | "log" | "log2" | "log10");
        let poles =
            operands(node).into_iter().filter(move |&(_, domain)| is_infinite || domain == Domain::Divisor);
        poles.map(|(operand, _)| operand)
    })
}
