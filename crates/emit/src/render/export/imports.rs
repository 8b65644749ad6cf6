//! The imports at the top of a file.

use recanon_ir::Graph;

use super::placement::device_args;

/// Only what `definitions` use.
pub(super) fn imports(graph: &Graph, definitions: &str) -> String {
    let code = || definitions.lines().filter(|line| !line.trim_start().starts_with('#'));
    let uses = |name: &&str| {
        code().any(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == *name))
    };
    let constants = ["inf", "nan"].into_iter().filter(uses).collect::<Vec<_>>().join(", ");
    let is_module = |name: &&String| name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.');

    let mut lines = Vec::new();
    lines.extend(
        graph.nodes().iter().any(|node| node.op.name().starts_with("math.")).then(|| "import math".into()),
    );
    lines.push("import sys".into());
    lines.extend((!constants.is_empty()).then(|| format!("from math import {constants}")));
    lines.push("\nimport torch".into());
    lines.extend(
        graph
            .nodes()
            .iter()
            .any(|it| it.op.needs_inductor())
            .then(|| "import torch._inductor.inductor_prims".into()),
    );
    lines.extend(graph.imports.iter().filter(is_module).map(|name| format!("import {name}")));
    lines.extend(device_args(graph).next().map(|_| "from torch import device".into()));
    lines.into_iter().map(|line: String| line + "\n").collect()
}
