//! Operators that are other operators in disguise, as rules of `recanon-pattern`.
//!
//! Each rule matches one call, so a write in place cannot come between its parts, and keeps the result's dtype,
//! strides and every bit.

use std::sync::LazyLock;

use recanon_ir::Graph;
use recanon_pattern::{Rewriter, Rule};

use crate::foreach;
use crate::refusal::Refusal;

/// These operators have no lowering of their own.
const DECOMPOSITIONS: &[&str] = &[
    "aten.isnan.default($x) -> aten.ne.Tensor($x, $x)",
    "aten.relu.default($x) -> aten.clamp_min.default($x, 0)",
    "aten.sgn.default($x) -> aten.sign.default($x)",
    "aten.true_divide.Tensor($x, $y) -> aten.div.Tensor($x, $y)",
    "aten.var.correction($x, $dim, correction=$less, keepdim=$keeps) \
        -> getitem(aten.var_mean.correction($x, $dim, correction=$less, keepdim=$keeps), 0)",
];

static REWRITER: LazyLock<Rewriter> = LazyLock::new(|| {
    let rules = DECOMPOSITIONS.iter().map(|text| text.parse::<Rule>().expect("a rule is well written"));
    Rewriter::new(rules).expect("the rules are small")
});

/// `graph` in the operators that [`lower`](crate::lower) knows, for any inputs.
///
/// # Errors
/// If the graph is beyond the limits of rewriting.
pub fn rewrite(graph: &Graph) -> Result<Graph, Refusal> {
    let expanded = foreach::expanded(graph);
    REWRITER
        .rewrite_keeping_unused(expanded.as_ref().unwrap_or(graph))
        .map_err(|error| Refusal::Graph(error.to_string()))
}
