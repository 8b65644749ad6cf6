//! Which nodes may be part of a region.

use std::sync::LazyLock;

use recanon_ir::operator::{Assembly, Indexing, Unshaped};
use recanon_ir::{Arg, DType, Node, Op, OpClass, Operator};
use rustc_hash::FxHashSet;

use crate::sidecar::Sidecar;
use crate::values::Values;

const MOST_CAT_INPUTS: usize = 8;

/// As PyTorch 2.11 has it; `generate_fusible.py` writes the file.
static FUSIBLE: LazyLock<FxHashSet<&str>> = LazyLock::new(|| include_str!("fusible.txt").lines().collect());

/// Whether a call of `op` belongs in a region, unless its arguments say otherwise.
pub(crate) fn fuses(op: &Op, sidecar: &Sidecar) -> bool {
    !op.is_higher_order() && sidecar.fuses(op.name()).unwrap_or_else(|| FUSIBLE.contains(op.name()))
}

pub(crate) fn is_fusible(node: &Node, sidecar: &Sidecar, values: &Values) -> bool {
    let is_mask = |index: &Arg| {
        let tensor = index.as_value().and_then(|value| values.get(value).inferred.as_tensor());
        tensor.is_some_and(|tensor| tensor.dtype() == DType::Bool)
    };
    match (node.op.operator(), node.slot(0)) {
        _ if node.op.frozen().is_transparent => true,
        // Inductor lowers these too, but to no kernel.
        _ if node.op.is_on_numbers() || node.op.frozen().class == OpClass::Effect => false,
        (Some(Operator::Unshaped(Unshaped::Token)), _) => false,
        // The size of its result depends on the data.
        (Some(Operator::Indexing(Indexing::Index)), _) if matches!(node.slot(1), Some(Arg::List(indices)) if indices.iter().any(is_mask)) => {
            false
        }
        (_, Some(Arg::List(parts))) if node.op == Op::of(Assembly::Cat) => parts.len() <= MOST_CAT_INPUTS,
        _ => fuses(&node.op, sidecar),
    }
}
