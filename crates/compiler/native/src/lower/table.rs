//! Which rule lowers which operator. A new one is a name here, or a row in `formulas.rs`, and a case in
//! `tests/native_cases.py`.

use recanon_ir::Op;

use super::site::{Made, Site};
use super::{Result, assembling, factories, formulas, indexing, pointwise, pooling, reductions};

type Rule = fn(&mut Site) -> Made;

#[rustfmt::skip]
static VIEWS: &[&str] = &[
    "_unsafe_view", "alias", "as_strided", "detach", "device_put", "diagonal", "expand", "permute", "select", "slice",
    "split", "split_with_sizes", "squeeze", "t", "transpose", "unbind", "unfold", "unsqueeze", "view",
];

/// Each serves the overloads that have a shape rule.
#[rustfmt::skip]
static RULES: &[(Rule, &[&str])] = &[
    (assembling::cat, &["cat"]),
    (assembling::constant_pad, &["constant_pad_nd"]),
    (assembling::flip, &["flip", "rev"]),
    (assembling::reflection_pad, &["reflection_pad2d"]),
    (assembling::repeat, &["repeat"]),
    (assembling::reshape, &["reshape"]),
    (assembling::slice_scatter, &["select_scatter", "slice_scatter"]),
    (assembling::strided_scatter, &["as_strided_scatter"]),
    (assembling::triangle, &["tril", "triu"]),
    (factories::empty, &["empty", "empty_strided", "new_empty_strided"]),
    (factories::full, &["full", "full_like", "scalar_tensor"]),
    (factories::lookup_seed, &["inductor_lookup_seed"]),
    (factories::random, &["inductor_random"]),
    (factories::random_integers, &["inductor_randint"]),
    (factories::seeds, &["inductor_seeds"]),
    (factories::sequence, &["arange", "iota"]),
    (indexing::embedding, &["embedding"]),
    (indexing::gather, &["gather", "index_select"]),
    (indexing::index, &["_unsafe_index", "_unsafe_masked_index", "index"]),
    (indexing::index_put, &["_unsafe_index_put", "_unsafe_masked_index_put_accumulate", "index_put", "index_put_"]),
    (indexing::scatter, &["scatter", "scatter_add"]),
    (pointwise::copy, &["_to_copy", "clone", "convert_element_type", "copy", "copy_", "lift_fresh_copy"]),
    (pointwise::glu, &["glu"]),
    (pooling::adaptive_average, &["_adaptive_avg_pool2d"]),
    (pooling::average, &["avg_pool2d"]),
    (pooling::average_backward, &["avg_pool2d_backward"]),
    (pooling::maximum, &["_low_memory_max_pool_with_offsets", "max_pool2d_with_indices"]),
    (pooling::offsets_to_indices, &["_low_memory_max_pool_offsets_to_indices"]),
    (reductions::extreme, &["amax", "amin", "argmax", "argmin", "max", "min"]),
    (reductions::softmax, &["_log_softmax", "_softmax", "prepare_softmax_online"]),
    (reductions::total, &["all", "any", "mean", "prod", "sum"]),
    (reductions::variance, &["var", "var_mean"]),
];

pub(super) fn is_view(site: &Site) -> Result<bool> {
    if site.name() == "reshape" {
        // Only a copy makes a contiguous tensor of another.
        let result = site.result(0);
        let is_contiguous =
            result.count() == result.storage_len() && result.order().is_sorted() && result.is_nested();
        return Ok(site.tensor("self")?.is_contiguous() || !is_contiguous);
    }
    Ok(VIEWS.contains(&site.name()) && site.node.op.name() != "aten.view.dtype")
}

/// The rule, and whether its result replaces the first argument.
pub(super) fn rule(op: &Op) -> Option<(Rule, bool)> {
    let name = op.name().split('.').nth(1)?;
    let listed = RULES.iter().find(|(_, names)| names.contains(&name)).map(|(rule, _)| *rule);
    let rule = listed.or_else(|| formulas::find(op).map(|_| pointwise::formula as Rule))?;
    Some((rule, is_in_place(name)))
}

pub(super) fn is_in_place(name: &str) -> bool {
    matches!(name, "copy_" | "index_put_")
}
