//! Which nodes may be part of a region.

use std::sync::LazyLock;

use recanon_ir::{Arg, DType, Node, Op, OpClass};
use rustc_hash::FxHashSet;

use crate::sidecar::Sidecar;
use crate::values::Values;

/// Always allowed in a region, but not worth one by themselves.
#[rustfmt::skip]
const TRANSPARENT: [&str; 13] = [
    "getitem", "aten.as_strided.default", "aten.expand.default", "aten.permute.default", "aten.reshape.default",
    "aten.select.int", "aten.slice.Tensor", "aten.squeeze.default", "aten.squeeze.dim", "aten.t.default",
    "aten.transpose.int", "aten.unsqueeze.default", "aten.view.default",
];

const MOST_CAT_INPUTS: usize = 8;

/// As PyTorch 2.11 has it; `generate_fusible.py` writes the file.
static FUSIBLE: LazyLock<FxHashSet<&str>> = LazyLock::new(|| include_str!("fusible.txt").lines().collect());

pub(crate) fn is_transparent(op: &Op) -> bool {
    TRANSPARENT.contains(&op.name())
}

/// Whether a call of `op` belongs in a region, unless its arguments say otherwise.
pub(crate) fn fuses(op: &Op, sidecar: &Sidecar) -> bool {
    !op.is_higher_order() && sidecar.fuses(op.name()).unwrap_or_else(|| FUSIBLE.contains(op.name()))
}

pub(crate) fn is_fusible(node: &Node, sidecar: &Sidecar, values: &Values) -> bool {
    let is_mask = |index: &Arg| {
        let tensor = index.as_value().and_then(|value| values.get(value).inferred.as_tensor());
        tensor.is_some_and(|tensor| tensor.dtype() == DType::Bool)
    };
    match (node.op.name(), node.slot(0)) {
        _ if is_transparent(&node.op) => true,
        // Inductor lowers these too, but to no kernel.
        _ if matches!(node.op.class(), OpClass::Python | OpClass::Effect)
            || node.op.short_name().starts_with("sym_") =>
        {
            false
        }
        ("prims._make_token.default" | "prims._sink_tokens.default", _) => false,
        // The size of its result depends on the data.
        ("aten.index.Tensor", _) if matches!(node.slot(1), Some(Arg::List(indices)) if indices.iter().any(is_mask)) => {
            false
        }
        ("aten.cat.default", Some(Arg::List(parts))) => parts.len() <= MOST_CAT_INPUTS,
        _ => fuses(&node.op, sidecar),
    }
}
