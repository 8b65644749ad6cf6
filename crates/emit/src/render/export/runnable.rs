//! One point as a module for another program to load, run and judge.

use std::collections::BTreeSet;

use recanon_ir::{Device, Graph, Inputs, Node, OpClass, Param, Value};

use super::comparison;
use super::imports::imports;
use super::placement::Placement;
use crate::render::forward::{Frees, method};
use crate::render::with_constants;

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
    /// The positions of the tensors that a run changes.
    pub mutated: Vec<usize>,
    /// The positions of the tensors that may be multiplied by any positive number.
    pub scalable: Vec<usize>,
}

impl Runnable {
    /// `graph` on `inputs`, moved to `device`.
    pub fn new(graph: &Graph, inputs: &Inputs, device: &Device) -> Runnable {
        let (filled, left) = with_constants(graph, inputs);
        let position = |param: &Param| graph.params().iter().position(|it| it.name == param.name);
        let passed: Vec<usize> = filled.params().iter().filter_map(position).collect();
        let placement = Placement::new(&filled, &left, Some(device));
        Runnable {
            source: source(&placement.moved(&filled)),
            on_host: inputs
                .tensors()
                .filter(|(_, it)| placement.stays(&it.device))
                .map(|(at, _)| at)
                .collect(),
            mutated: mutated_params(&filled).iter().map(|&index| passed[index]).collect(),
            scalable: comparison::scalable(inputs, &placement),
            passed,
        }
    }

    /// The source alone, of a graph that an operator calls.
    pub fn of_subgraph(graph: &Graph, device: &Device) -> String {
        source(&Placement::new(graph, &Inputs::default(), Some(device)).moved(graph))
    }
}

fn source(graph: &Graph) -> String {
    let plain = anonymous(graph);
    let class = format!("class Repro(torch.nn.Module):\n{}", method(&plain, Frees::Written));
    format!("{}\n\n{class}", imports(&plain, &class))
}

fn mutated_params(graph: &Graph) -> BTreeSet<usize> {
    let written = graph.nodes().iter().flat_map(|node| written(graph, node));
    written.filter_map(|value| if let Value::Param(index) = value { Some(index) } else { None }).collect()
}

/// The values whose memory `node` writes to: its arguments, and what those are views of.
fn written(graph: &Graph, node: &Node) -> Vec<Value> {
    let mut values = Vec::new();
    let slots = node.op.slots().unwrap_or_default().iter().enumerate().filter(|(_, slot)| slot.is_written());
    for arg in slots.filter_map(|(index, _)| node.slot(index)) {
        arg.for_each_value(&mut |value| {
            values.extend(std::iter::successors(Some(value), |&value| {
                let Value::Node(index) = value else { return None };
                let view = &graph.nodes()[index];
                view.slot(0)?
                    .as_value()
                    .filter(|_| matches!(view.op.class(), OpClass::View | OpClass::GetItem))
            }))
        });
    }
    values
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
