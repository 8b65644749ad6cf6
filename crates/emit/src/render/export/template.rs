//! A file to start a kernel from: it computes a pattern one operator at a time.

use recanon_ir::{Annotation, Device, Graph, InputSpec, Inputs, TensorSpec, Type, Types};

use super::imports::imports;
use super::placement::Placement;
use super::public_text::{plain_text, scrubbed};
use crate::render::forward::{Frees, method};

/// How the one line that differs from run to run begins.
const GOAL: &str = "The time to beat: ";

/// An `oracle.py` for `graph` on `device`, with the layouts that `inputs` have. `goal` says how fast others are.
pub fn template(graph: &Graph, inputs: &Inputs, device: &Device, title: &str, goal: &str) -> String {
    let (placement, types) = (Placement::new(graph, inputs, Some(device)), Types::infer(graph, inputs));
    let mut graph = scrubbed(&placement.moved(graph));
    graph.annotate(|value, _| {
        types.of(value).as_tensor().map(|it| Annotation::of_tensor(it.dtype(), it.shape()))
    });
    let input = |(position, spec): (usize, &InputSpec)| {
        let layout = match spec {
            InputSpec::Tensor(tensor) => {
                let host = if placement.stays(&tensor.device) { ", on the host" } else { "" };
                let group = tensor.alias_group.map(|group| format!(", in shared storage {group}"));
                format!("{}{host}{}", layout(tensor), group.unwrap_or_default())
            }
            InputSpec::Shape(sizes) => format!("{sizes:?}"),
            InputSpec::SymInt(value) => value.to_string(),
            InputSpec::Scalar(value) => value.to_string(),
            _ => "None".into(),
        };
        format!("    # inputs[{position}], {}: {layout}\n", graph.params()[position].name)
    };
    let outputs = graph.outputs().iter().enumerate().filter_map(|(position, output)| {
        let Type::Tensor(tensor) = types.of(output.as_value()?) else { return None };
        Some(format!("    # output {position}: {}\n", layout(tensor)))
    });
    let given = inputs.specs().iter().enumerate().take(graph.params().len()).map(input);
    let class = format!("class Repro(torch.nn.Module):\n{}", method(&graph, Frees::Written));
    format!(
        r#""""A kernel for {title}, to be judged by `recanon judge`.

{GOAL}{goal}.
"""

{imports}

{class}

def oracle_forward(inputs):
{layouts}    # Put your kernel here. Its outputs must have these layouts. Where the graph changes an input or returns
    # a view, do the same. Every other output must be new in every call.
    return Repro()(*inputs)
"#,
        title = plain_text(title),
        goal = plain_text(goal),
        imports = imports(&graph, &class).replace("import sys\n", "").trim_start(),
        layouts = String::from_iter(given.chain(outputs)),
    )
}

/// Whether two [`template`]s differ in no more than their times.
pub fn is_same_template(a: &str, b: &str) -> bool {
    let is_lasting = |line: &&str| !line.starts_with(GOAL);
    a.lines().filter(is_lasting).eq(b.lines().filter(is_lasting))
}

fn layout(tensor: &TensorSpec) -> String {
    let offset = if tensor.offset() == 0 { String::new() } else { format!(", offset {}", tensor.offset()) };
    format!("{}{:?}, strides {:?}{offset}", tensor.dtype().torch_name(), tensor.shape(), tensor.strides())
}
