//! The ways to make tensors smaller.

use std::collections::BTreeSet;

use recanon_analysis::{ShapeFamily, shape_family};
use recanon_ir::{Generator, Value};

use crate::case::Case;
use crate::edits::{Edit, is_plain, plain};

/// A dimension of 1 broadcasts and compiles differently, and saves nobody any reading.
const LEAST: u64 = 2;

/// Takes symbols down as far as the graph allows.
pub(crate) const SYMBOLS: Edit = Edit { parts: large_symbols, without: with_least };

fn large_symbols(case: &Case) -> Vec<usize> {
    let family = shape_family(&case.graph, &case.inputs);
    (0..family.sizes().len()).filter(|&symbol| family.sizes()[symbol] > LEAST).collect()
}

/// The powers of two from the least size up to, and without, `size`.
pub(crate) fn steps_below(size: u64) -> Vec<u64> {
    std::iter::successors(Some(LEAST), |step| step.checked_mul(2)).take_while(|&step| step < size).collect()
}

pub(crate) fn resized(case: &Case, family: &ShapeFamily, sizes: &[u64]) -> Option<Case> {
    family.resize(&case.graph, &case.inputs, sizes).map(|(graph, inputs)| Case::new(graph, inputs))
}

fn with_least(case: &Case, symbols: &[usize]) -> Option<Case> {
    let family = shape_family(&case.graph, &case.inputs);
    let mut sizes = family.sizes().to_vec();
    symbols.iter().for_each(|&symbol| sizes[symbol] = LEAST);
    resized(case, &family, &sizes).or_else(|| {
        let (mut sizes, mut smallest) = (family.sizes().to_vec(), None);
        // A second round lowers the symbols that had to wait for another, as a tensor does for its slice.
        for &symbol in symbols.iter().chain(symbols) {
            let lowered = steps_below(sizes[symbol]).into_iter().find_map(|step| {
                let mut trial = sizes.clone();
                trial[symbol] = step;
                Some((resized(case, &family, &trial)?, trial))
            });
            if let Some((smaller, trial)) = lowered {
                (smallest, sizes) = (Some(smaller), trial);
            }
        }
        smallest
    })
}

/// The sizes of inputs that the shape family keeps fixed, such as the sides of a pooled image, largest first.
pub(crate) fn fixed_sizes(case: &Case) -> Vec<u64> {
    let family = shape_family(&case.graph, &case.inputs);
    let dims =
        case.inputs.tensors().filter_map(|(position, _)| family.dims(Value::Param(position))).flatten();
    dims.filter_map(|dim| dim.parse().ok()).collect::<BTreeSet<u64>>().into_iter().rev().collect()
}

/// The case with `new` for `old` in every input, if inference vouches for each node.
pub(crate) fn with_size_replaced(case: &Case, old: u64, new: u64) -> Option<Case> {
    let mut specs = case.inputs.specs().to_vec();
    for (position, tensor) in case.inputs.tensors().filter(|(_, tensor)| tensor.shape().contains(&old)) {
        if !is_plain(tensor) || matches!(tensor.generator, Some(Generator::Data(_))) {
            return None;
        }
        let shape = tensor.shape().iter().map(|&size| if size == old { new } else { size });
        specs[position] = plain(tensor, shape.collect())?;
    }
    let is_sound = |smaller: &Case| {
        let mut results = (0..smaller.graph.nodes().len()).map(|index| smaller.types.of(Value::Node(index)));
        smaller.types.failures().is_empty()
            && results.all(|result| result.as_tensor().is_none_or(|tensor| tensor.element_count() > 0))
    };
    case.with_specs(specs).filter(is_sound)
}
