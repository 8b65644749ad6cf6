//! What tells the points of one program apart, however their graphs are spelled.

use recanon_ir::{Graph, InputSpec, Inputs, json};

use super::pieces::Role;
use super::skeleton::Skeleton;

/// One call of a program. It does not depend on names, on the order of inputs and nodes, or on which
/// constants are parameters.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fingerprint {
    /// Equal for calls of one program whose inputs have the same types and layouts.
    pub layout: [u8; 32],
    /// Equal if their constants, and the ways that their inputs are filled, are the same too.
    pub whole: [u8; 32],
    /// The nodes that are not dead code, by index.
    pub live_nodes: Vec<usize>,
    /// The parameters that those use, apart from constants.
    pub live_inputs: Vec<usize>,
    /// Each constant that a point may hold, with the index of its node; none for one that is returned.
    pub constants: Vec<(Option<usize>, InputSpec)>,
}

impl Fingerprint {
    /// Nothing unless there is one input for each parameter.
    pub fn of(graph: &Graph, inputs: &Inputs) -> Option<Fingerprint> {
        let (params, specs) = (graph.params(), inputs.specs());
        if params.len() != specs.len() {
            return None;
        }
        let roles: Vec<Role> = params.iter().zip(specs).map(|(param, spec)| Role::of(param, spec)).collect();
        let skeleton = Skeleton::of(graph, inputs, &roles);
        let (mut live_nodes, mut live_inputs, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        let (mut layouts, mut wholes) = (Vec::new(), Vec::new());
        for vertex in &skeleton.vertices {
            let node = vertex.value.checked_sub(specs.len()).filter(|&node| node < graph.nodes().len());
            live_nodes.extend(node);
            let (mut layout, mut whole) = (String::new(), String::new());
            if let Some(spec) = specs.get(vertex.value) {
                live_inputs.push(vertex.value);
                [layout, whole] = describe(spec, inputs);
            }
            for constant in skeleton.holes[vertex.holes.clone()].iter().map(|hole| hole.value(inputs)) {
                whole += &json::to_line(&constant.to_json());
                constants.push((node, constant));
            }
            for (hashes, own) in [(&mut layouts, layout), (&mut wholes, whole)] {
                hashes.push(hash(&[vertex.label.as_bytes(), own.as_bytes()], &vertex.operands, hashes));
            }
        }
        let [layout, whole] = [layouts, wholes].map(|mut hashes| {
            hashes.sort_unstable();
            blake3::hash(hashes.as_flattened()).into()
        });
        Some(Fingerprint { layout, whole, live_nodes, live_inputs, constants })
    }
}

/// An input without and with its generator. The number of an alias group depends on the order of the inputs,
/// so the group's size stands for it.
fn describe(spec: &InputSpec, inputs: &Inputs) -> [String; 2] {
    let Some(tensor) = spec.as_tensor() else { return [(); 2].map(|()| json::to_line(&spec.to_json())) };
    let shared = tensor.alias_group.map(|group| inputs.alias_group_bytes()[group]);
    let layout = (tensor.dtype(), tensor.shape(), tensor.strides(), tensor.offset(), &tensor.device, shared);
    let layout = format!("{layout:?}");
    let whole = format!("{layout}{:?}", tensor.generator);
    [layout, whole]
}

/// Of a vertex and everything below it. Operands that can change places share a port.
fn hash(own: &[&[u8]], operands: &[(u32, usize)], earlier: &[[u8; 32]]) -> [u8; 32] {
    let mut operands: Vec<_> = operands.iter().map(|&(port, operand)| (port, earlier[operand])).collect();
    operands.sort_unstable();
    let mut hasher = blake3::Hasher::new();
    for part in own {
        hasher.update(&part.len().to_le_bytes()).update(part);
    }
    for (port, operand) in operands {
        hasher.update(&port.to_le_bytes()).update(&operand);
    }
    hasher.finalize().into()
}
