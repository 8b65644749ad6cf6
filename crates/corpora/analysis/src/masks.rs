//! Integer inputs that a mask all but never lets through.

use recanon_ir::operator::{Indexing, Pointwise, Range};
use recanon_ir::{Arg, Generator, Inputs, Node, Value};

use crate::ranges::{self, Interval, Ranges, Typed};
use crate::{domains, flow, indices};

/// A generator stays if at least this share of its values passes.
const LEAST_SHARE: f64 = 0.25;

/// The integer parameter whose values `arg` has unchanged, with their interval, if they are drawn from a range.
fn drawn_integers<'a>(typed: Typed<'a>, inputs: &Inputs, mut arg: &'a Arg) -> Option<(usize, Interval)> {
    while let Some(node) = typed.node(arg) {
        arg = node.op.passage().and(node.slot(0))?;
    }
    let Value::Param(input) = arg.as_value()? else { return None };
    let tensor = inputs.specs()[input].as_tensor().filter(|tensor| tensor.dtype().is_integer())?;
    let is_ranged = matches!(
        tensor.generator,
        None | Some(Generator::Index { .. } | Generator::RandInt { .. } | Generator::Const(_))
    );
    Some((input, Interval::drawn(tensor).filter(|_| is_ranged)?))
}

/// The integer parameter that `node` compares with a number, its interval, and that number.
pub(crate) fn comparison<'a>(
    typed: Typed<'a>,
    inputs: &Inputs,
    node: &'a Node,
) -> Option<(usize, Interval, i64)> {
    let Range::Comparison(_) = node.op.definition()?.range? else { return None };
    let (input, drawn) = drawn_integers(typed, inputs, node.slot(0)?)?;
    Some((input, drawn, typed.types.constant(node.slot(1)?).as_int()?))
}

/// Draws the indices of a masked gather or scatter from what they index, as for the gradient of a table of two
/// rows, and a value that a divisor counts half of the time.
pub(crate) fn let_through(typed: Typed, inputs: &mut Inputs) {
    for node in typed.graph.nodes() {
        let (true, Some(Arg::List(indices)), Some(shape)) = (
            node.op.is(Indexing::UnsafeMaskedIndex) || node.op.is(Indexing::UnsafeMaskedIndexPutAccumulate),
            node.slot(2),
            typed.shape(node.slot(0)),
        ) else {
            continue;
        };
        for (index, &size) in indices.iter().zip(shape) {
            if let Some((input, drawn)) = drawn_integers(typed, inputs, index)
                && size > 0
                && share(drawn, Interval::below(size)) < LEAST_SHARE
            {
                redraw(typed, inputs, input, Generator::Index { low: 0, high: size as i64 });
            }
        }
    }
    for (at, node) in typed.graph.nodes().iter().enumerate().filter(|(_, node)| node.op.is(Pointwise::Eq)) {
        if let Some((input, drawn, value)) = comparison(typed, inputs, node)
            && share(drawn, Interval::just(value as f64)) < LEAST_SHARE
            && is_counted(typed, inputs, at, input, value)
        {
            redraw(typed, inputs, input, Generator::Index { low: value, high: value.saturating_add(2) });
        }
    }
}

/// The share of the integers in `drawn` that are in `wanted`.
fn share(drawn: Interval, wanted: Interval) -> f64 {
    (drawn.high.min(wanted.high) - drawn.low.max(wanted.low) + 1.0) / (drawn.high - drawn.low + 1.0)
}

/// Whether some divisor that the node `test` goes into is 0 unless `input` has `value` somewhere.
fn is_counted(typed: Typed, inputs: &Inputs, test: usize, input: usize, value: i64) -> bool {
    let with = |only: f64| {
        let mut drawn = ranges::drawn(inputs);
        drawn[input] = Some(Interval::just(only));
        Ranges::open(typed, &drawn)
    };
    let (always, never) = (with(value as f64), with(value as f64 + 1.0));
    domains::poles(typed.graph).any(|pole| {
        never.is_zero(pole) && !always.is_zero(pole) && flow::upstream(typed.graph, pole).contains(&test)
    })
}

fn redraw(typed: Typed, inputs: &mut Inputs, input: usize, generator: Generator) {
    let mut redrawn = inputs.clone();
    redrawn.set_generator(input, generator);
    if indices::stays_safe(typed, &ranges::drawn(inputs), &ranges::drawn(&redrawn)) {
        *inputs = redrawn;
    }
}
