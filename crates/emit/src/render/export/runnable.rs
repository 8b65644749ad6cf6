//! One point as a module for another program to load, run and judge.

use recanon_ir::{Arg, Device, Graph, Inputs, Param, Types, Value};

use super::{Frees, Placement, comparison, imports, method, with_constants};

/// A point with its constants written in. Positions count all of the pattern's parameters.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Runnable {
    /// A Python module that defines `Repro`. Names and comments of the pattern are left out, so equal graphs have
    /// equal texts.
    pub source: String,
    /// The position of each parameter that `forward()` still has.
    pub passed: Vec<usize>,
    /// The positions of the tensors that stay on the host, beside a GPU's.
    pub on_host: Vec<usize>,
    /// The positions of the tensors that a run changes. They follow the outputs among its results.
    pub mutated: Vec<usize>,
    /// The results that depend on random or uninitialised values.
    pub unrepeatable: Vec<usize>,
    /// The error, as a share of a result's largest value, that rounding can explain.
    pub tolerance: f64,
    /// Whether any value is a float, so that rounding can change an integer too.
    pub has_floats: bool,
}

impl Runnable {
    /// `graph` on `inputs`, moved to `device`.
    pub fn new(graph: &Graph, inputs: &Inputs, device: &Device) -> Runnable {
        let (filled, left) = with_constants(graph, inputs);
        let position = |param: &Param| graph.params().iter().position(|it| it.name == param.name);
        let passed: Vec<usize> = filled.params().iter().filter_map(position).collect();
        let placement = Placement::new(&filled, &left, Some(device));
        let mutated = comparison::mutated_params(&filled);
        let mutated_values = mutated.iter().map(|&index| Some(Value::Param(index)));
        let results = filled.outputs().iter().map(Arg::as_value).chain(mutated_values).enumerate();
        let unrepeatable = comparison::unrepeatable(&filled);
        let dtypes = comparison::dtypes(&filled, &Types::infer(&filled, &left));

        let plain = anonymous(&placement.moved(&filled));
        let class = format!("class Repro(torch.nn.Module):\n{}", method(&plain, Frees::Written));
        Runnable {
            source: format!("{}\n\n{class}", imports(&plain, &class)),
            on_host: inputs
                .tensors()
                .filter(|(_, it)| placement.stays(&it.device))
                .map(|(at, _)| at)
                .collect(),
            mutated: mutated.iter().map(|&index| passed[index]).collect(),
            unrepeatable: results
                .filter_map(|(at, value)| unrepeatable.contains(&value?).then_some(at))
                .collect(),
            tolerance: comparison::loosest_tolerance(&dtypes),
            has_floats: dtypes.iter().any(|dtype| dtype.is_float()),
            passed,
        }
    }
}

fn anonymous(graph: &Graph) -> Graph {
    let params = (0..graph.params().len()).map(|index| Param::new(&format!("arg{index}"))).collect();
    let mut nodes = graph.nodes().to_vec();
    for (index, node) in nodes.iter_mut().enumerate() {
        (node.name, node.annotation, node.source) = (format!("value{index}").into(), None, None);
    }
    let mut plain =
        Graph::new(params, nodes, graph.output().clone()).expect("no value has changed its place");
    plain.imports.clone_from(&graph.imports);
    plain
}
