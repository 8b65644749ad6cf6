//! Generators for inner values that are to become inputs.

use recanon_ir::{Arg, DType, Generator, Graph, Inputs, Scalar, Types, Value};

use crate::ranges::{self, Interval, Ranges, Typed};

/// Wider ranges of integers say only that nothing is known.
const MAX_INTEGER: f64 = (1_u64 << 31) as f64;

/// For each node, a generator whose values lie where the node's own can, or `None` if the default one will do.
/// `types` are those of this call.
pub fn stand_in_generators(graph: &Graph, inputs: &Inputs, types: &Types) -> Vec<Option<Generator>> {
    let drawn = ranges::drawn(inputs);
    let ranges = Ranges::new(Typed { graph, types }, &drawn);
    let values = (0..graph.nodes().len()).map(|index| Arg::Value(Value::Node(index)));
    values.map(|value| within(ranges.of(&value)?, types.tensor(&value)?.dtype())).collect()
}

fn within(Interval { low, high }: Interval, dtype: DType) -> Option<Generator> {
    let uniform = |low: f64, high: f64| Some(Generator::Uniform { low, high });
    match dtype {
        DType::Bool => (low == high).then_some(Generator::Const(Scalar::Bool(low != 0.0))),
        _ if dtype.is_integer() => (low.abs().max(high.abs()) < MAX_INTEGER)
            .then(|| Generator::Index { low: low as i64, high: high as i64 + 1 }),
        _ if !dtype.is_float() => None,
        _ if low == high => Some(Generator::Const(Scalar::Float(low))),
        // Ends that are tiny, or vast, would make a poor test and an untidy file.
        _ if (0.0..=0.5).contains(&low) && high > 1.0 => {
            uniform(if low > 0.0 { 0.5 } else { 0.0 }, high.min(2.5))
        }
        _ if low >= 0.0 => uniform(low, high.min(2.0 * low + 2.0)),
        _ if high <= 0.0 => uniform(low.max(2.0 * high - 2.0), high),
        _ if low >= -1.0 && high <= 1.0 => uniform(low, high),
        _ => None,
    }
}
