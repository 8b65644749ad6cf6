//! Scatters that overwrite: their result is defined only if no index is repeated.

use recanon_ir::operator::{Indexing, View};
use recanon_ir::{Arg, Generator, Graph, Inputs, Node, Operator, Scalar, Types, Value};

use crate::indices;
use crate::ranges::{self, Typed};

/// An input that a scatter uses as its indices, and that may repeat one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RepeatedIndex {
    /// The node that scatters.
    pub node: usize,
    /// The parameter.
    pub input: usize,
    /// The length of the permutations that would be free of repeats.
    pub run: u64,
}

/// Finds the inputs that should be permutations and are not. `types` are those of this call.
pub fn repeated_indices(graph: &Graph, inputs: &Inputs, types: &Types) -> Vec<RepeatedIndex> {
    let typed = Typed { graph, types };
    let found = graph.nodes().iter().enumerate().filter_map(|(at, node)| {
        let (index, run, size) = overwriting(typed, node)?;
        let input = in_order_from(typed, index)?;
        let tensor = inputs.specs().get(input)?.as_tensor()?;
        let is_random =
            matches!(tensor.generator, None | Some(Generator::Index { .. } | Generator::RandInt { .. }));
        let can_differ =
            (2..=size).contains(&run) && tensor.element_count() % run == 0 && tensor.dtype().is_integer();
        (is_random && can_differ).then_some(RepeatedIndex { node: at, input, run })
    });
    found.collect()
}

pub(crate) fn permute(typed: Typed, inputs: &mut Inputs) {
    for repeated in repeated_indices(typed.graph, inputs, typed.types) {
        let mut permuted = inputs.clone();
        permuted.set_generator(repeated.input, Generator::Perm { size: Some(repeated.run) });
        if indices::stays_safe(typed, &ranges::drawn(inputs), &ranges::drawn(&permuted)) {
            *inputs = permuted;
        }
    }
}

/// The index of an overwriting scatter, how many neighbouring elements of it must differ, and the size indexed.
fn overwriting<'a>(typed: Typed, node: &'a Node) -> Option<(&'a Arg, u64, u64)> {
    let takes_tensor = || node.op.has_shape_rule() && node.named_slot("src").is_some();
    match node.slot(1)? {
        dim if node.op.is(Indexing::Scatter) && takes_tensor() => {
            let (index, dim) = (node.slot(2)?, typed.types.constant(dim).as_int()?);
            let shape = typed.shape(Some(index))?;
            let from_dim = shape.get(dim.rem_euclid(shape.len().max(1) as i64) as usize..)?;
            Some((index, from_dim.iter().product(), typed.size_along_dim(node)?))
                .filter(|_| from_dim.first() > Some(&1))
        }
        Arg::List(indices) if node.named_slot("accumulate") == Some(&Arg::Scalar(Scalar::Bool(false))) => {
            let mut given =
                indices.iter().zip(typed.shape(node.slot(0))?).filter(|(index, _)| **index != Arg::None);
            let (index, &size) = given.next().filter(|_| given.next().is_none())?;
            Some((index, typed.types.tensor(index)?.element_count(), size))
        }
        _ => None,
    }
}

/// The parameter whose elements `arg` has in the same order, at most repeated as a whole.
fn in_order_from<'a>(typed: Typed<'a>, mut arg: &'a Arg) -> Option<usize> {
    while let Some(node) = typed.node(arg) {
        let (from, to) = (typed.shape(node.slot(0))?, typed.shape(Some(arg))?);
        let leading_ones = from.iter().take_while(|&&size| size == 1).count();
        arg = match node.op.operator()? {
            operator if operator.definition().keeps_order => node.slot(0)?,
            Operator::View(View::Expand) if to.ends_with(&from[leading_ones..]) => node.slot(0)?,
            _ => return None,
        };
    }
    match arg.as_value()? {
        Value::Param(index) => Some(index),
        Value::Node(_) => None,
    }
}
