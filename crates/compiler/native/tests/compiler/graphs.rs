//! Graphs from a few lines of text.

use recanon_ir::{Graph, Inputs};

pub const LAYER_NORM: &str = "
    stats = aten.var_mean.correction(x, [-1], correction = 0, keepdim = True)
    var = stats[0]
    mean = stats[1]
    safe = aten.add.Tensor(var, 1e-05)
    scale = aten.rsqrt.default(safe)
    centered = aten.sub.Tensor(x, mean)
    y = aten.mul.Tensor(centered, scale)
    return (y, mean, scale)";
pub const ADD: &str = "z = aten.add.Tensor(x, y)\nreturn (z,)";

/// The parameters are `x`, `y` and `w`, as far as `inputs` has them.
fn source(body: &str, parameters: usize) -> String {
    let lines = body.trim().lines().map(|line| {
        format!(
            "        {}\n",
            line.trim().replace("aten.", "torch.ops.aten.").replace("prims.", "torch.ops.prims.")
        )
    });
    let parameters = ["x", "y", "w"][..parameters].join(", ");
    format!(
        "class Repro(torch.nn.Module):\n    def forward(self, {parameters}):\n{}",
        lines.collect::<String>()
    )
}

pub fn parsed(body: &str, inputs: &str) -> (Graph, Inputs) {
    let inputs = recanon_parse::parse_signature(&format!("({inputs},)")).unwrap();
    (recanon_parse::parse_graph(source(body, inputs.specs().len()).as_bytes()).unwrap(), inputs)
}
