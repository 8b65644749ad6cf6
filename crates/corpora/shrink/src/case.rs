//! A graph with its inputs, and how to build another from some of its nodes.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use recanon_analysis::{mend_to_run, stand_in_generators};
use recanon_ir::{
    Arg, Device, Graph, InferError, InputSpec, Inputs, Node, Param, TensorSpec, Type, Types, Value,
};

pub(crate) struct Case {
    pub(crate) graph: Graph,
    pub(crate) inputs: Inputs,
    pub(crate) types: Types,
}

impl Case {
    pub(crate) fn new(graph: Graph, inputs: Inputs) -> Case {
        Case { types: Types::infer(&graph, &inputs), graph, inputs }
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for node in self.graph.nodes() {
            (node.op.name(), &node.args, &node.kwargs).hash(&mut hasher);
        }
        (self.graph.output(), format!("{:?}", self.inputs)).hash(&mut hasher);
        hasher.finish()
    }

    /// The names of the nodes that PyTorch would refuse.
    pub(crate) fn misfits(&self) -> HashSet<&str> {
        let misfits =
            self.types.failures().iter().filter(|(_, error)| matches!(error, InferError::Misfit(_)));
        misfits.map(|(index, _)| self.graph.name_of(Value::Node(*index))).collect()
    }

    /// The same graph with other inputs, whose generators are made to suit it.
    pub(crate) fn with_specs(&self, specs: Vec<InputSpec>) -> Option<Case> {
        self.assemble(self.graph.clone(), specs)
    }

    /// A case of the `kept` ones among `nodes`, which stand for this case's own, one for one.
    /// What they use of the others becomes an input, and inputs that nothing uses are dropped.
    pub(crate) fn rebuild(&self, nodes: &[Node], kept: &[bool], outputs: &[Arg]) -> Option<Case> {
        let kept_nodes = || nodes.iter().enumerate().filter(|(index, _)| kept[*index]);
        let mut used = Vec::new();
        for arg in kept_nodes().flat_map(|(_, node)| node.all_args()).chain(outputs) {
            arg.for_each_value(&mut |value| used.push(value));
        }
        used.retain(|value| !matches!(value, Value::Node(index) if kept[*index]));
        used.sort_unstable();
        used.dedup();

        let renumbered =
            kept_nodes().enumerate().map(|(new, (old, _))| (Value::Node(old), Arg::Value(Value::Node(new))));
        let mut replacements: HashMap<Value, Arg> = renumbered.collect();
        let (mut params, mut specs) = (Vec::new(), Vec::new());
        let (generators, devices) =
            (stand_in_generators(&self.graph, &self.inputs, &self.types), self.devices());
        for value in used {
            let spec = match (value, self.types.of(value)) {
                (Value::Param(index), _) => self.inputs.specs().get(index)?.clone(),
                (_, Type::Constant(constant)) => {
                    replacements.insert(value, constant.clone());
                    continue;
                }
                (Value::Node(index), _) => {
                    let mut tensor = self.layout(index)?;
                    (tensor.generator, tensor.device) = (generators[index].clone(), devices[index].clone());
                    InputSpec::Tensor(tensor)
                }
            };
            replacements.insert(value, Arg::Value(Value::Param(params.len())));
            params.push(Param::new(self.graph.name_of(value)));
            specs.push(spec);
        }

        let replaced = |arg: &Arg| arg.map_values(&mut |value| replacements[&value].clone());
        let (mut new_nodes, mut source) = (Vec::new(), None);
        for (node, &is_kept) in nodes.iter().zip(kept) {
            source = node.source.clone().or(source);
            if is_kept {
                let mut node = node.clone();
                node.all_args_mut().for_each(|arg| *arg = replaced(arg));
                node.source = source.take();
                new_nodes.push(node);
            }
        }
        let output = match outputs {
            [only @ Arg::Value(_)] => replaced(only),
            all => Arg::List(all.iter().map(replaced).collect()),
        };
        let mut graph =
            Graph::new(params, new_nodes, output).ok().filter(|graph| !graph.nodes().is_empty())?;
        if graph.nodes().iter().any(|node| node.op.class() == recanon_ir::OpClass::Unknown) {
            graph.imports.clone_from(&self.graph.imports);
        }
        self.assemble(graph, specs)
    }

    fn assemble(&self, graph: Graph, specs: Vec<InputSpec>) -> Option<Case> {
        let mut inputs = Inputs::new(specs, self.inputs.alias_group_bytes().to_vec()).ok()?;
        mend_to_run(&graph, &mut inputs);
        Some(Case::new(graph, inputs))
    }

    /// The layout of a node as inferred, or else as recorded.
    fn layout(&self, index: usize) -> Option<TensorSpec> {
        match self.types.of(Value::Node(index)) {
            Type::Tensor(tensor) => TensorSpec::strided(
                tensor.dtype(),
                tensor.shape().to_vec(),
                tensor.strides().to_vec(),
                tensor.offset(),
            ),
            _ => {
                let (dtype, shape) = self.graph.nodes()[index].annotation.as_ref()?.tensor()?;
                TensorSpec::contiguous(dtype, shape)
            }
        }
        .ok()
    }

    /// Where each node's result lives: where it says, or else with an operand that is not on the host.
    fn devices(&self) -> Vec<Device> {
        let mut devices: Vec<Device> = Vec::new();
        for node in self.graph.nodes() {
            let mut found = Device::Cpu;
            for arg in node.all_args() {
                if let Arg::Device(device) = arg {
                    found = device.clone();
                    break;
                }
                arg.for_each_value(&mut |value| {
                    let device = match value {
                        Value::Param(_) => self.types.of(value).as_tensor().map(|tensor| &tensor.device),
                        Value::Node(index) => devices.get(index),
                    };
                    if let Some(device) = device.filter(|device| **device != Device::Cpu) {
                        found = device.clone();
                    }
                });
            }
            devices.push(found);
        }
        devices
    }
}
