//! FX prints a graph's subgraphs as classes within its own.

use recanon_ir::operator::External;
use recanon_ir::{Arg, Graph, Node, Value};
use serde_json::{Value as Json, json};

use crate::whole::{has_body, has_branches};

const NESTED: &str = "\n    class ";

/// Without its subgraphs, and with source files named from the folder of packages, or else by their names alone.
pub(super) fn own_text(text: &str) -> String {
    let line = |line: &str| {
        let Some((before, rest)) = line.split_once("# File: ") else { return format!("{line}\n") };
        let (path, after) = rest.split_at(rest.find(", code:").unwrap_or(rest.len()));
        let start = path.rfind("-packages/").map(|at| at + "-packages".len()).or(path.rfind(['/', '\\']));
        format!("{before}# File: {}{after}\n", &path[start.map_or(0, |at| at + 1)..])
    };
    text.split(NESTED).next().unwrap_or_default().trim_end().lines().map(line).collect()
}

/// The text and sidecar of `graph`, and then of each subgraph that has kernels of its own.
pub(super) fn split(text: &str, graph: &Graph, sidecar: &Json) -> Vec<(String, Json)> {
    let mut found = Vec::new();
    gather(text, graph, sidecar, None, &mut found);
    found
}

fn gather(
    text: &str,
    graph: &Graph,
    sidecar: &Json,
    runs: Option<(u64, bool)>,
    found: &mut Vec<(String, Json)>,
) {
    let own = found.len();
    found.push((own_text(text), sidecar.clone()));
    runs.iter()
        .for_each(|(runs, is_branch)| found[own].1["owner"] = json!({"calls": runs, "is_branch": is_branch}));
    let (runs, is_branch) = runs.unwrap_or((1, false));
    for class in text.split(NESTED).skip(1) {
        let name = class.split('(').next().unwrap_or_default();
        let text = format!("class {}", class.replace("\n    ", "\n"));
        let Some(param) = graph.params().iter().position(|it| it.name == name) else { continue };
        let users = graph.nodes().iter().filter(|node| node.args.contains(&Arg::Value(Value::Param(param))));
        let is_branch = is_branch || users.clone().any(|node| has_branches(&node));
        let calls = users.filter(has_body).map(|node| rows(graph, node)).fold(0, u64::saturating_add);
        match recanon_parse::parse_whole_graph(own_text(&text).as_bytes()) {
            _ if calls == 0 => found[own].1["inlined"][name] = own_text(&text).into(),
            Ok(read) => {
                gather(&text, &read.graph, sidecar, Some((calls.saturating_mul(runs), is_branch)), found)
            }
            // Cutting it names the cause.
            Err(_) => found.push((own_text(&text), sidecar.clone())),
        }
    }
}

/// How often one call runs its subgraph, as far as an annotation says.
fn rows(graph: &Graph, call: &Node) -> u64 {
    let position = [(External::Map, 1), (External::Scan, 2)].into_iter().find(|(it, _)| call.op.is(*it));
    let first_size = || {
        let Arg::List(tensors) = call.args.get(position?.1)? else { return None };
        let text = crate::annotation::text_of(graph, tensors.first()?.as_value()?)?;
        recanon_ir::Annotation::new(text).tensor()?.1.first().copied()
    };
    first_size().unwrap_or(1)
}
