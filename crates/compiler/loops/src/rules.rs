//! Operators that are other operators in disguise, as rules of `recanon-pattern`.
//!
//! Each rule matches one call, so a write in place cannot come between its parts, and keeps the result's dtype,
//! strides and every bit.

use std::sync::LazyLock;

use recanon_ir::{Graph, Inputs};
use recanon_pattern::{Rewriter, Rule};

use crate::eager::Eager;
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

/// Eager takes these short cuts too, and their results differ from those of `pow`.
const SIMPLIFICATIONS: &[&str] = &[
    "aten.pow.Tensor_Scalar(BASE, 0.5) -> aten.sqrt.default($x)",
    "aten.pow.Tensor_Scalar(BASE, -0.5) -> aten.rsqrt.default($x)",
    "aten.pow.Tensor_Scalar(BASE, -1) -> aten.reciprocal.default($x)",
];

fn rewriter(base: &str) -> Rewriter {
    let texts = DECOMPOSITIONS.iter().chain(SIMPLIFICATIONS).map(|text| text.replace("BASE", base));
    let rules = texts.map(|text| text.parse::<Rule>().expect("a rule is well written"));
    Rewriter::new(rules).expect("the rules are small")
}

// Of integers, a power has other strides than a root. The CPU has no short cuts for float16.
static ON_CUDA: LazyLock<Rewriter> = LazyLock::new(|| rewriter("$x:{f16, bf16, f32, f64}"));
static ON_CPU: LazyLock<Rewriter> = LazyLock::new(|| rewriter("$x:{bf16, f32, f64}"));

/// `graph` at `inputs`, in the operators that [`lower`](crate::lower) knows.
///
/// # Errors
/// If the graph is beyond the limits of rewriting.
pub fn rewrite(graph: &Graph, inputs: &Inputs, eager: Eager) -> Result<Graph, Refusal> {
    let rewriter = if eager == Eager::Cuda { &ON_CUDA } else { &ON_CPU };
    let expanded = foreach::expanded(graph);
    rewriter
        .rewrite_at(expanded.as_ref().unwrap_or(graph), inputs)
        .map_err(|error| Refusal::Graph(error.to_string()))
}
