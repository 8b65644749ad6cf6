//! The imports that a graph may need: a custom operator exists only once its module is imported.

use recanon_ir::{Graph, OpClass};

/// What the capture templates import for their own sake.
const OF_TEMPLATES: &str = "math os pathlib repro_harness sys torch torch.fx torch.fx.experimental._config torch.nn \
    torch._dynamo.config torch._dynamo.testing torch._functorch.config torch._inductor.config \
    torch._inductor.inductor_prims __future__";

pub(crate) fn needed(graph: &Graph, statements: &[&str]) -> Vec<String> {
    if graph.nodes().iter().all(|node| node.op.class() != OpClass::Unknown) {
        return Vec::new();
    }
    let mut modules: Vec<String> =
        statements.iter().flat_map(|statement| modules(statement)).map(String::from).collect();
    modules
        .retain(|module| !module.starts_with('.') && !OF_TEMPLATES.split(' ').any(|known| known == module));
    modules.sort();
    modules.dedup();
    modules
}

fn modules(statement: &str) -> impl Iterator<Item = &str> {
    let code = statement.split(['#', ';']).next().unwrap_or_default();
    let (list, count) =
        code.strip_prefix("import ").map_or((code.trim_start_matches("from "), 1), |list| (list, usize::MAX));
    list.split(',').take(count).filter_map(|item| item.split_whitespace().next())
}
