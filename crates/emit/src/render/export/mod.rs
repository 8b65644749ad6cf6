//! One point as a file that needs only PyTorch.

mod comparison;
mod inputs;
mod rule;
mod runnable;
mod template;
mod values;

use recanon_ir::{Arg, Device, Graph, Inputs, Node, OpClass, Types, Value};
use recanon_scrub::Scrubber;

pub use self::rule::JUDGE_MODULES;
pub use self::runnable::Runnable;
pub use self::template::{is_same_template, template};
use super::forward::{Frees, method};
use super::with_constants;

/// A graph whose values add up to more than this frees each after its last use.
const MAX_KEPT_BYTES: u64 = 1 << 30;

/// How to write an [`export`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// What the file says that it is, such as `PATTERN@POINT`.
    pub title: String,
    /// Where the graph runs, if not where it was captured. Host tensors beside a GPU's stay on the host.
    pub device: Option<Device>,
    /// Whether the file compares `torch.compile` with eager without being asked to.
    pub compile: bool,
}

/// A Python file that runs `graph` on seeded `inputs`, and with `--compile` compares `torch.compile` with eager.
pub fn export(graph: &Graph, inputs: &Inputs, options: &ExportOptions) -> String {
    let (graph, inputs) = with_constants(graph, inputs);
    let placement = Placement::new(&graph, &inputs, options.device.as_ref());
    let (graph, types) = (scrubbed(&placement.moved(&graph)), Types::infer(&graph, &inputs));
    let tensors = (0..graph.nodes().len()).filter_map(|index| types.of(Value::Node(index)).as_tensor());
    let bytes =
        tensors.map(|tensor| tensor.storage_len() * tensor.dtype().size()).fold(0, u64::saturating_add);
    let forward = method(&graph, if bytes > MAX_KEPT_BYTES { Frees::Written } else { Frees::LeftOut });
    let make_inputs = inputs::function(&graph, &inputs, &placement);
    let definitions = format!("class Repro(torch.nn.Module):\n{forward}\n\n{make_inputs}");

    let wait = if placement.target == Device::Cuda { "\n        torch.cuda.synchronize()" } else { "" };
    let eager = format!("Repro()(*make_inputs()){wait}\n        print(\"The graph ran.\")");
    let compare = || format!("\n\n{}", comparison::function(&graph, &inputs, &placement));
    let (usage, compare, flag, asked, otherwise) = match options.compile {
        _ if placement.target.name() == "meta" => {
            let refusal = "sys.exit(\"Meta tensors hold no values to compare.\")";
            ("Runs the graph once, on meta tensors.", String::new(), "--compile", refusal, eager.as_str())
        }
        true => (
            "Compares torch.compile with eager. With --eager, only runs the graph once.",
            compare(),
            "--eager",
            eager.as_str(),
            "compare_with_eager()",
        ),
        false => (
            "Runs the graph once. With --compile, compares torch.compile with eager.",
            compare(),
            "--compile",
            "compare_with_eager()",
            eager.as_str(),
        ),
    };
    format!(
        r#""""{title}

{usage}
"""

{imports}

{definitions}{compare}

if __name__ == "__main__":
    if "{flag}" in sys.argv:
        {asked}
    else:
        {otherwise}
"#,
        title = plain_text(&options.title),
        imports = imports(&graph, &definitions),
    )
}

/// The file goes into a bug report, and the comments name the files of the model.
fn scrubbed(graph: &Graph) -> Graph {
    let (mut nodes, mut scrubber) = (graph.nodes().to_vec(), Scrubber::default());
    for source in nodes.iter_mut().filter_map(|node| node.source.as_mut()) {
        scrubber.learn(source);
        *source = scrubber.scrub(source).into();
    }
    with_nodes(graph, nodes)
}

fn with_nodes(graph: &Graph, nodes: Vec<Node>) -> Graph {
    let mut changed = Graph::new(graph.params().to_vec(), nodes, graph.output().clone())
        .expect("no value has changed its place");
    changed.imports.clone_from(&graph.imports);
    changed
}

/// What is safe in a docstring.
fn plain_text(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && !" _@.,-".contains(c), "?")
}

/// Only what `definitions` use.
fn imports(graph: &Graph, definitions: &str) -> String {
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
        graph.nodes().iter().any(is_inductors).then(|| "import torch._inductor.inductor_prims".into()),
    );
    lines.extend(graph.imports.iter().filter(is_module).map(|name| format!("import {name}")));
    lines.extend(device_args(graph).next().map(|_| "from torch import device".into()));
    lines.into_iter().map(|line: String| line + "\n").collect()
}

/// Whether the operator may exist only once Inductor is imported.
fn is_inductors(node: &Node) -> bool {
    let Some(name) = node.op.name().strip_prefix("prims.") else { return false };
    let starts = ["inductor_", "_low_memory_", "_unsafe_index_put_", "fma.", "prepare_softmax_online."];
    node.op.class() == OpClass::Unknown || starts.iter().any(|start| name.starts_with(start))
}

fn device_args(graph: &Graph) -> impl Iterator<Item = &Device> {
    let args = graph.nodes().iter().flat_map(Node::all_args);
    args.filter_map(|arg| if let Arg::Device(device) = arg { Some(device) } else { None })
}

/// Which device each captured one becomes.
struct Placement {
    target: Device,
    /// Whether what was captured on the host stays there.
    keeps_host: bool,
}

impl Placement {
    fn new(graph: &Graph, inputs: &Inputs, wanted: Option<&Device>) -> Placement {
        let mut captured = inputs.tensors().map(|(_, tensor)| &tensor.device).chain(device_args(graph));
        let accelerator = captured.find(|device| **device != Device::Cpu);
        let target = wanted.or(accelerator).cloned().unwrap_or(Device::Cpu);
        Placement { keeps_host: accelerator.is_some() && !["cpu", "meta"].contains(&target.name()), target }
    }

    fn stays(&self, captured: &Device) -> bool {
        self.keeps_host && *captured == Device::Cpu
    }

    fn moved(&self, graph: &Graph) -> Graph {
        let mut nodes = graph.nodes().to_vec();
        for node in &mut nodes {
            for arg in node.all_args_mut() {
                if matches!(arg, Arg::Device(device) if !self.stays(device)) {
                    *arg = Arg::Device(self.target.clone());
                }
            }
        }
        with_nodes(graph, nodes)
    }
}
