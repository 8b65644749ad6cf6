//! `repro.py`: the graph as FX would print it, inside the v3 template.

use recanon_ir::Graph;
use recanon_ir::stage::Pattern;

use super::forward::{Frees, method};
use crate::Layout;

const FOOTER: &str = r#"

def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
"#;

pub(crate) fn repro(pattern: &Pattern, graph: &Graph, layout: Layout) -> String {
    let docstring = format!(
        "One pattern. Its points are in shapes.json, and the annotations describe the first.\n\
         Pattern hash: {}\nStructure hash: {}",
        pattern.pattern_hash.escape_default(),
        pattern.structure_hash.escape_default()
    );
    file(&docstring, graph, layout)
}

/// A region file of a v3 capture. Its inputs belong in the `index.json` beside it.
pub fn region_text(graph: &Graph, label: &str, pattern_hash: &str, shape_hash: &str) -> String {
    let [label, pattern, shape] = [label, pattern_hash, shape_hash].map(str::escape_default);
    let docstring = format!(
        "One region of a compiled graph.\nLabel: {label}\nPattern hash: {pattern}\nShape hash: {shape}"
    );
    file(&docstring.replace("\\u{", "\\\\u{"), graph, Layout::Public)
}

fn file(docstring: &str, graph: &Graph, layout: Layout) -> String {
    let math = if graph.nodes().iter().any(|node| node.op.name().starts_with("math.")) {
        "import math\n"
    } else {
        ""
    };
    let is_module = |name: &&String| name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.');
    let imports: String =
        graph.imports.iter().filter(is_module).map(|name| format!("import {name}  # noqa: F401\n")).collect();
    let harness_depth = if layout == Layout::Public { 3 } else { 2 };
    format!(
        r#""""
{docstring}
"""
{math}import sys
from pathlib import Path

import torch
import torch._inductor.inductor_prims  # noqa: F401
{imports}from math import inf, nan
from torch import device

# A tool that imports this file may bring a harness of its own.
sys.path.insert(0 if __name__ == "__main__" else len(sys.path), str(Path(__file__).resolve().parents[{harness_depth}]))
from repro_harness import benchmark_repro, make_inputs_from_config, load_shape_configs

_repro_version = 3


class Repro(torch.nn.Module):
{forward}{FOOTER}"#,
        forward = method(graph, Frees::Written),
    )
}
