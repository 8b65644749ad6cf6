//! Moving a graph to another device.

use recanon_ir::{Arg, Device, Graph, Inputs, Node};

/// Which device each captured one becomes.
pub(super) struct Placement {
    pub target: Device,
    /// Whether what was captured on the host stays there.
    keeps_host: bool,
}

impl Placement {
    pub fn new(graph: &Graph, inputs: &Inputs, wanted: Option<&Device>) -> Placement {
        let mut captured = inputs.tensors().map(|(_, tensor)| &tensor.device).chain(device_args(graph));
        let accelerator = captured.find(|device| **device != Device::Cpu);
        let target = wanted.or(accelerator).cloned().unwrap_or(Device::Cpu);
        Placement { keeps_host: accelerator.is_some() && !["cpu", "meta"].contains(&target.name()), target }
    }

    pub fn stays(&self, captured: &Device) -> bool {
        self.keeps_host && *captured == Device::Cpu
    }

    pub fn moved(&self, graph: &Graph) -> Graph {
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

pub(super) fn device_args(graph: &Graph) -> impl Iterator<Item = &Device> {
    let args = graph.nodes().iter().flat_map(Node::all_args);
    args.filter_map(|arg| if let Arg::Device(device) = arg { Some(device) } else { None })
}

pub(super) fn with_nodes(graph: &Graph, nodes: Vec<Node>) -> Graph {
    let mut changed = Graph::new(graph.params().to_vec(), nodes, graph.output().clone())
        .expect("no value has changed its place");
    changed.imports.clone_from(&graph.imports);
    changed
}
