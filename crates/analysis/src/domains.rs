//! Inputs that reach a root, a logarithm or a divisor with nothing to keep them in range.

use recanon_ir::{Arg, Generator, Graph, Inputs, Node, TensorSpec};

use crate::ranges::{self, Interval, Ranges, Typed};

/// Passes over the graph for one call.
const MAX_TRIALS: usize = 1024;

/// Away from 0, so that no quotient overflows even f16, and with two integers for the public harness to draw.
const POSITIVE: Generator = Generator::Uniform { low: 0.5, high: 2.5 };

/// An operand that must stay above `floor` or, for a divisor, on one side of it.
struct Site<'a> {
    operand: &'a Arg,
    floor: f64,
    is_divisor: bool,
}

impl<'a> Site<'a> {
    fn of(node: &'a Node) -> Option<Site<'a>> {
        let is_natural = |exponent: &Arg| matches!(exponent, Arg::Scalar(power) if power.as_f64() >= 0.0 && power.as_f64().fract() == 0.0);
        let (slot, floor, is_divisor) = match node.op.short_name() {
            "rsqrt" | "sqrt" | "log" | "log2" | "log10" => (0, 0.0, false),
            "pow" if !is_natural(node.slot(1)?) => (0, 0.0, false),
            "log1p" => (0, -1.0, false),
            "reciprocal" => (0, 0.0, true),
            "div" | "floor_divide" | "remainder" | "fmod" => (1, 0.0, true),
            "addcdiv" => (2, 0.0, true),
            // A normalisation that was not decomposed takes the root itself.
            _ => (node.op.slots()?.iter().position(|slot| slot.name() == "running_var")?, 0.0, false),
        };
        node.slot(slot).filter(|operand| operand.as_value().is_some()).map(|operand| Site {
            operand,
            floor,
            is_divisor,
        })
    }

    fn is_safe(&self, reach: Interval) -> bool {
        reach.low > self.floor || (self.is_divisor && reach.high < self.floor)
    }
}

/// Whether `graph` has a node that this module looks at, which can be told without inferring types.
pub(crate) fn may_leave_domain(graph: &Graph) -> bool {
    graph.nodes().iter().any(|node| Site::of(node).is_some())
}

/// The positive form of the generator of `tensor`. Floats whose generator was chosen are left to it.
fn positive(tensor: &TensorSpec) -> Option<TensorSpec> {
    let generator = match tensor.generator {
        None if tensor.dtype().is_float() => POSITIVE,
        None if tensor.dtype().is_integer() => {
            Generator::Index { low: 1, high: Generator::DEFAULT_INTEGER_RANGE.1 }
        }
        Some(
            Generator::Index { low: ..1, high: high @ 2.. }
            | Generator::RandInt { low: ..1, high: high @ 2.. },
        ) if tensor.dtype().is_integer() => Generator::Index { low: 1, high },
        _ => return None,
    };
    Some(tensor.clone().with_generator(generator))
}

/// Makes as few inputs positive as will keep each site in range, and none for a site that this cannot help.
pub(crate) fn make_positive(typed: Typed, inputs: &mut Inputs) {
    let (mut drawn, mut trials) = (ranges::drawn(inputs), 0);
    let sites: Vec<Site> = typed.graph.nodes().iter().filter_map(Site::of).collect();
    let reaches = |drawn: &[Option<Interval>]| {
        let ranges = Ranges::new(typed, drawn);
        sites.iter().map(|site| ranges.of(site.operand)).collect::<Vec<_>>()
    };
    let mut current = reaches(&drawn);
    for (at, site) in sites.iter().enumerate() {
        let Some(reach) = current[at].filter(|&reach| !site.is_safe(reach)) else { continue };
        // A sum of squares only touches 0, which floats all but never hit, and integers do.
        let matters = |tensor: &TensorSpec| reach.low < site.floor || tensor.dtype().is_integer();
        let candidate = |input: usize| {
            Some((input, positive(inputs.specs()[input].as_tensor().filter(|tensor| matters(tensor))?)?))
        };
        let mut chosen: Vec<(usize, TensorSpec)> =
            typed.sources(site.operand).into_iter().filter_map(candidate).collect();
        let mut suffices = |chosen: &[(usize, TensorSpec)]| {
            let mut trial = drawn.clone();
            chosen.iter().for_each(|(input, tensor)| trial[*input] = Interval::drawn(tensor));
            trials += 1;
            let is_mended =
                |found: Interval| site.is_safe(found) || (reach.low < site.floor && found.low >= site.floor);
            !chosen.is_empty() && trials < MAX_TRIALS && reaches(&trial)[at].is_some_and(is_mended)
        };
        if !suffices(&chosen) {
            continue;
        }
        // The largest are spared first: they are the activations, whose signs a test should vary.
        chosen.sort_by_key(|(input, tensor)| (tensor.element_count(), *input));
        for index in (0..chosen.len()).rev() {
            let spared = chosen.remove(index);
            if !suffices(&chosen) {
                chosen.insert(index, spared);
            }
        }
        for (input, tensor) in chosen {
            drawn[input] = Interval::drawn(&tensor);
            tensor.generator.into_iter().for_each(|generator| inputs.set_generator(input, generator));
        }
        current = reaches(&drawn);
    }
}
