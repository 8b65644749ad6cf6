//! The script of a bug report about speed.

use std::collections::BTreeMap;

use recanon_ir::{Device, Graph, Inputs};

use super::file::{Core, appendix};
use super::imports::imports;
use super::public_text::plain_text;

const ON_A_GPU: &str = "from triton.testing import do_bench

    microseconds = 1e3 * do_bench(lambda: compiled(*inputs), return_mode=\"median\")";

/// A Python file that times `graph` under `torch.compile`. Each of Inductor's `options` is a literal or a string.
pub fn timing_script(
    graph: &Graph,
    inputs: &Inputs,
    title: &str,
    device: &Device,
    options: &BTreeMap<String, String>,
) -> String {
    let Core { graph, inputs, definitions, .. } = Core::new(graph, inputs, Some(device));
    let timing = match device {
        Device::Cuda => ON_A_GPU,
        _ => "microseconds = 1e6 * min(timeit.repeat(lambda: compiled(*inputs), number=1, repeat=100))",
    };
    format!(
        r#""""{title}

Times torch.compile on the graph.
"""

import ast
import timeit
{imports}

{definitions}

def option(text):
    try:
        return ast.literal_eval({{"true": "True", "false": "False"}}.get(text, text))
    except (ValueError, SyntaxError):
        return text


{appendix}

if __name__ == "__main__":
    options = {{name: option(text) for name, text in {options}.items()}}
    compiled, inputs = torch.compile(Repro(), dynamic=False, options=options), make_inputs()
    compiled(*inputs)
    {timing}
    print(f"{{microseconds:.1f}} us")
"#,
        title = plain_text(title),
        imports = imports(&graph, &definitions),
        appendix = appendix(&inputs, None),
        options = serde_json::json!(options),
    )
}
