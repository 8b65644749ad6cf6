//! `repro.py`: the graph as FX would print it, inside the v3 template.

use std::fmt::{self, Write};

use recanon_ir::stage::Pattern;
use recanon_ir::{Annotation, Arg, BinaryOp, Graph, Node, OpClass, Value};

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
One pattern. Its points are in shapes.json, and the annotations describe the first.
Pattern hash: {pattern_hash}
Structure hash: {structure_hash}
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
        pattern_hash = pattern.pattern_hash.escape_default(),
        structure_hash = pattern.structure_hash.escape_default(),
        forward = fmt::from_fn(|f| forward(f, graph)),
    )
}

fn forward(f: &mut fmt::Formatter, graph: &Graph) -> fmt::Result {
    f.write_str("    def forward(self")?;
    for param in graph.params() {
        write!(f, ", {}", param.name)?;
        annotation(f, param.annotation.as_ref())?;
    }
    f.write_str("):\n")?;
    for (index, (node, freed)) in graph.nodes().iter().zip(last_uses(graph)).enumerate() {
        if let Some(source) = &node.source {
            writeln!(
                f,
                "{}        # {}",
                if index == 0 { "" } else { "\n" },
                source.replace(char::is_control, " ")
            )?;
        }
        write!(f, "        {}", node.name)?;
        annotation(f, node.annotation.as_ref())?;
        f.write_str(" = ")?;
        call(f, graph, node)?;
        // Eager runs need the memory back.
        if !freed.is_empty() {
            f.write_str(";  ")?;
            freed.iter().try_for_each(|&value| write!(f, "{} = ", graph.name_of(value)))?;
            f.write_str("None")?;
        }
        f.write_char('\n')?;
    }
    let name_of = |value| graph.name_of(value);
    let outputs: Vec<String> =
        graph.outputs().iter().map(|output| output.python(&name_of).to_string()).collect();
    match (graph.output(), &outputs[..]) {
        (Arg::List(_), [only]) => writeln!(f, "        return ({only},)"),
        (Arg::List(_), _) => writeln!(f, "        return ({})", outputs.join(", ")),
        _ => writeln!(f, "        return {}", outputs.concat()),
    }
}

fn annotation(f: &mut fmt::Formatter, annotation: Option<&Annotation>) -> fmt::Result {
    let is_plain = |text: &&str| !text.contains(|c: char| c == '"' || c == '\\' || c.is_control());
    annotation.map(Annotation::text).filter(is_plain).map_or(Ok(()), |text| write!(f, ": \"{text}\""))
}

fn call(f: &mut fmt::Formatter, graph: &Graph, node: &Node) -> fmt::Result {
    let name_of = |value| graph.name_of(value);
    let operand = |arg: &Arg| match arg.python(&name_of).to_string() {
        negative if negative.starts_with('-') => format!("({negative})"),
        text => text,
    };
    match (node.op.class(), &node.args[..]) {
        (OpClass::GetItem, [base, index]) => {
            return write!(f, "{}[{}]", operand(base), index.python(&name_of));
        }
        (OpClass::Python, [only]) if node.op.name() == "operator.neg" => {
            return write!(f, "-{}", operand(only));
        }
        (OpClass::Python, [left, right]) if let Some(op) = BinaryOp::from_name(node.op.name()) => {
            return write!(f, "{} {} {}", operand(left), op.symbol(), operand(right));
        }
        (OpClass::Python, _) => write!(f, "{}(", node.op.name())?,
        _ => write!(f, "torch.ops.{}(", node.op.name())?,
    }
    let mut separator = "";
    for arg in &node.args {
        write!(f, "{}{}", std::mem::replace(&mut separator, ", "), arg.python(&name_of))?;
    }
    for (keyword, arg) in &node.kwargs {
        write!(f, "{}{keyword} = {}", std::mem::replace(&mut separator, ", "), arg.python(&name_of))?;
    }
    f.write_char(')')
}

/// For each node, the values that nothing needs after it.
fn last_uses(graph: &Graph) -> Vec<Vec<Value>> {
    let mut needed = std::collections::HashSet::new();
    graph.output().for_each_value(&mut |value| _ = needed.insert(value));
    let mut freed = vec![Vec::new(); graph.nodes().len()];
    for (node, freed) in graph.nodes().iter().zip(&mut freed).rev() {
        node.all_args().for_each(|arg| {
            arg.for_each_value(&mut |value| freed.extend(needed.insert(value).then_some(value)))
        });
    }
    freed
}
