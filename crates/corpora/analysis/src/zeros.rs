//! Generators under which a divisor, or every result, is nothing but zeros.

use recanon_ir::{Arg, DType, Generator, Inputs, TensorSpec, Value};

use crate::ranges::{self, Ranges, Typed};
use crate::{domains, flow, indices, masks};

/// Changes tried for one divisor, or for the results. Each costs some passes over the graph.
const MAX_TRIALS: usize = 64;

/// What becomes of recorded generators that make every result zero.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Recorded {
    Stay,
    GiveWay,
}

/// Whether an input can be the cause, which normal floats alone are not.
pub(crate) fn may_be_blank(inputs: &Inputs) -> bool {
    inputs.tensors().any(|(_, tensor)| tensor.generator.is_some() || tensor.dtype().is_integer())
}

/// Changes nothing where the zeros come from the graph's own arithmetic.
pub(crate) fn avoid(typed: Typed, inputs: &mut Inputs, recorded: Recorded) {
    if !may_be_blank(inputs) {
        return;
    }
    let mut results = flow::results(typed.graph);
    results.retain(|result| typed.types.tensor(result).is_none_or(|tensor| tensor.element_count() > 0));
    let mut ranges = Ranges::open(typed, &ranges::drawn(inputs));
    let divisors = domains::poles(typed.graph).map(|it| (std::slice::from_ref(it), Recorded::GiveWay));
    for (values, recorded) in divisors.chain([(&results[..], recorded)]) {
        if values.iter().all(|value| ranges.is_zero(value))
            && let Some(mended) = with_values(typed, inputs, values, recorded)
        {
            *inputs = mended;
            ranges = Ranges::open(typed, &ranges::drawn(inputs));
        }
    }
}

/// Inputs under which one of `values` is not all zeros: with one generator changed if that will do.
fn with_values(typed: Typed, inputs: &Inputs, values: &[Arg], recorded: Recorded) -> Option<Inputs> {
    let (mut defaults, mut thresholds) = (Vec::new(), Vec::new());
    for origin in flow::origins(typed.graph, values, |_, _| true) {
        match origin {
            Value::Param(_) if recorded == Recorded::Stay => {}
            Value::Param(input) => {
                defaults.extend(inputs.specs()[input].as_tensor().and_then(default).map(|it| (input, it)));
            }
            Value::Node(at) => {
                let compared = masks::comparison(typed, inputs, &typed.graph.nodes()[at]);
                thresholds.extend(compared.map(|(input, _, number)| {
                    (
                        input,
                        Generator::Index { low: number.saturating_sub(1), high: number.saturating_add(2) },
                    )
                }));
            }
        }
    }
    let alone = defaults.chunks(1).chain(thresholds.chunks(1)).take(MAX_TRIALS);
    alone.chain([&defaults[..]]).filter(|changes| !changes.is_empty()).find_map(|changes| {
        let mut trial = inputs.clone();
        changes.iter().for_each(|(input, generator)| trial.set_generator(*input, generator.clone()));
        indices::narrow(typed, &mut trial);
        let drawn = ranges::drawn(&trial);
        let ranges = Ranges::open(typed, &drawn);
        let has_values = !values.iter().all(|value| ranges.is_zero(value));
        (has_values && indices::stays_safe(typed, &ranges::drawn(inputs), &drawn)).then_some(trial)
    })
}

/// What `tensor` would hold without its generator. Exact values, permutations and offsets have a meaning, and stay.
fn default(tensor: &TensorSpec) -> Option<Generator> {
    let (low, high) = Generator::DEFAULT_INTEGER_RANGE;
    match (tensor.generator.as_ref()?, tensor.dtype()) {
        (Generator::Data(_) | Generator::Perm { .. } | Generator::Offsets { .. }, _) => None,
        (_, DType::Bool) => Some(Generator::Index { low: 0, high: 2 }),
        (_, dtype) if dtype.is_integer() => Some(Generator::Index { low, high }),
        (_, dtype) => dtype.is_float().then(|| Generator::normal(0.0, 1.0)),
    }
}
