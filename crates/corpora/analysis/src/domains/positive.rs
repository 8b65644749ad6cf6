//! Inputs that reach a root, a logarithm or a divisor with nothing to keep them in range.

use recanon_ir::operator::Domain;
use recanon_ir::{Generator, Inputs, TensorSpec};

use super::sites::Site;
use crate::flow;
use crate::ranges::{Interval, Ranges, Typed};

/// The work of one search, in passes over the graph.
pub(super) const MAX_PASSES: usize = 1024;

/// Away from 0, so that no quotient overflows even f16, and with two integers for the public harness to draw.
pub(super) const POSITIVE: Generator = Generator::Uniform { low: 0.5, high: 2.5 };

/// The positive form of the generator of `tensor`. Floats whose generator was chosen are left to it.
fn positive(tensor: &TensorSpec) -> Option<Generator> {
    match tensor.generator {
        None if tensor.dtype().is_float() => Some(POSITIVE),
        None if tensor.dtype().is_integer() => {
            Some(Generator::Index { low: 1, high: Generator::DEFAULT_INTEGER_RANGE.1 })
        }
        Some(
            Generator::Index { low: ..1, high: high @ 2.. }
            | Generator::RandInt { low: ..1, high: high @ 2.. },
        ) if tensor.dtype().is_integer() => Some(Generator::Index { low: 1, high }),
        _ => None,
    }
}

/// Makes as few inputs positive as will keep each site in range, and none for a site that this cannot help.
/// `ranges` are those of `inputs`, before and after.
pub(super) fn make_positive(typed: Typed, sites: &[Site], ranges: &mut Ranges, inputs: &mut Inputs) {
    let node_count = typed.graph.nodes().len();
    let (mut work, mut is_stale) = (0, false);
    for site in sites {
        let floor = match site.domain {
            Domain::Above(floor) => floor,
            Domain::Divisor => 0.0,
            Domain::Between(..) | Domain::Exponent(_) | Domain::Base(_) => continue,
        };
        let is_safe =
            |reach: Interval| reach.low > floor || (site.domain == Domain::Divisor && reach.high < floor);
        // Ranges only shrink here, so a stale one that is safe is still so.
        if is_safe(ranges.bounds(site.operand)) || work > MAX_PASSES * node_count {
            continue;
        }
        // Trials go over this alone, so that an optimizer's cost grows only as its tensors do.
        let upstream = flow::upstream(typed.graph, site.operand);
        if is_stale {
            ranges.redraw([], &upstream);
        }
        let reach = ranges.bounds(site.operand);
        if is_safe(reach) {
            continue;
        }
        let candidate = |input: usize| {
            let tensor = inputs.specs()[input].as_tensor()?;
            // A sum of squares only touches 0, which floats all but never hit, and integers do.
            let matters = reach.low < floor || tensor.dtype().is_integer();
            Some((input, tensor.clone().with_generator(positive(tensor).filter(|_| matters)?)))
        };
        let mut chosen: Vec<(usize, TensorSpec)> =
            typed.sources(site.operand).into_iter().filter_map(candidate).collect();
        if chosen.is_empty() {
            continue;
        }
        let draw = |(input, tensor): &(usize, TensorSpec)| (*input, Interval::drawn(tensor));
        let old: Vec<_> = chosen
            .iter()
            .map(|&(input, _)| (input, inputs.specs()[input].as_tensor().and_then(Interval::drawn)))
            .collect();
        let mut suffices = |chosen: &[(usize, TensorSpec)]| {
            work += upstream.len() + 1;
            if work > MAX_PASSES * node_count {
                return false;
            }
            ranges.redraw(old.iter().copied().chain(chosen.iter().map(draw)), &upstream);
            let found = ranges.bounds(site.operand);
            is_safe(found) || (reach.low < floor && found.low >= floor)
        };
        if !suffices(&chosen) {
            chosen.clear();
        }
        // The largest are spared first: they are the activations, whose signs a test should vary.
        chosen.sort_by_key(|(input, tensor)| (tensor.element_count(), *input));
        for index in (0..chosen.len()).rev() {
            let spared = chosen.remove(index);
            if chosen.is_empty() || !suffices(&chosen) {
                chosen.insert(index, spared);
            }
        }
        ranges.redraw(old.iter().copied().chain(chosen.iter().map(draw)), &upstream);
        is_stale |= !chosen.is_empty();
        for (input, tensor) in chosen {
            tensor.generator.into_iter().for_each(|generator| inputs.set_generator(input, generator));
        }
    }
    if is_stale {
        ranges.redraw([], &Vec::from_iter(0..node_count));
    }
}
