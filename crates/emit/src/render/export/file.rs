//! The file that `export` and `shrink` write.

use recanon_ir::{Device, Graph, Inputs, Types, Value};

use super::imports::imports;
use super::placement::Placement;
use super::public_text::{plain_text, scrubbed};
use super::{comparison, inputs, rule};
use crate::render::excerpt::{Excerpt, joined_imports};
use crate::render::forward::{Frees, method};
use crate::render::{harness, with_constants};

/// A graph whose values add up to more than this frees each after its last use.
const MAX_KEPT_BYTES: u64 = 1 << 30;

const INPUTS_HEADING: &str = "# The rest is no part of the graph. First comes how the inputs are drawn.";
const CHECK_HEADING: &str = "# This is the check. It holds each element to a float64 run of the graph, within twice what \
    rounding can explain there.";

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

/// What every exported file has.
pub(super) struct Core {
    pub(super) graph: Graph,
    pub(super) inputs: Inputs,
    pub(super) placement: Placement,
    /// `Repro` and `make_inputs`.
    pub(super) definitions: String,
}

impl Core {
    pub(super) fn new(graph: &Graph, inputs: &Inputs, device: Option<&Device>) -> Core {
        let (graph, inputs) = with_constants(graph, inputs);
        let placement = Placement::new(&graph, &inputs, device);
        let (graph, types) = (scrubbed(&placement.moved(&graph)), Types::infer(&graph, &inputs));
        let tensors = (0..graph.nodes().len()).filter_map(|index| types.of(Value::Node(index)).as_tensor());
        let bytes =
            tensors.map(|tensor| tensor.storage_len() * tensor.dtype().size()).fold(0, u64::saturating_add);
        let forward =
            method(&graph, if bytes > MAX_KEPT_BYTES { Frees::Written } else { Frees::LeftOut }).to_string();
        let make_inputs = inputs::function(&graph, &inputs, &placement);
        let definitions = format!("class Repro(torch.nn.Module):\n{forward}\n\n{make_inputs}");
        Core { graph, inputs, placement, definitions }
    }
}

/// A Python file that runs `graph` on seeded `inputs`, and with `--compile` compares `torch.compile` with eager.
pub fn export(graph: &Graph, inputs: &Inputs, options: &ExportOptions) -> String {
    let Core { graph, inputs, placement, definitions } = Core::new(graph, inputs, options.device.as_ref());
    let wait = if placement.target == Device::Cuda { "\n        torch.cuda.synchronize()" } else { "" };
    let eager = format!("Repro()(*make_inputs()){wait}\n        print(\"The graph ran.\")");
    let rule = (placement.target.name() != "meta").then(|| rule::excerpt(&graph));
    let compare = rule.as_ref().map(|_| format!("\n\n{}", comparison::function(&inputs, &placement)));
    let (usage, flag, asked, otherwise) = match options.compile {
        _ if rule.is_none() => {
            let refusal = "sys.exit(\"Meta tensors hold no values to compare.\")";
            ("Runs the graph once, on meta tensors.", "--compile", refusal, eager.as_str())
        }
        true => (
            "Compares torch.compile with eager. With --eager, only runs the graph once.",
            "--eager",
            eager.as_str(),
            "compare_with_eager()",
        ),
        false => (
            "Runs the graph once. With --compile, compares torch.compile with eager.",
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

{appendix}

if __name__ == "__main__":
    if "{flag}" in sys.argv:
        {asked}
    else:
        {otherwise}
"#,
        title = plain_text(&options.title),
        imports = imports(&graph, &definitions),
        compare = compare.unwrap_or_default(),
        appendix = appendix(&inputs, rule.as_ref()),
    )
}

/// The end of the file: the code that the functions above it call.
pub(super) fn appendix(inputs: &Inputs, rule: Option<&Excerpt>) -> String {
    let maker = harness::input_maker(inputs);
    let imports = joined_imports([&maker].into_iter().chain(rule).flat_map(|it| it.imports.iter().copied()));
    let mut text = format!("{INPUTS_HEADING}\n\n{imports}\n\n{}\n", maker.code);
    text.extend(rule.map(|rule| format!("\n\n{CHECK_HEADING}\n\n\n{}\n", rule.code)));
    text
}
