//! A graph without its names, dead code and constants.

use std::fmt::Write;
use std::ops::Range;

use recanon_ir::{Arg, Graph, Inputs};

use super::effects::{Effects, number};
use super::pieces::{self, Hole, Openness, Piece, Role};

/// The port of an edge that only orders a node after a write.
const AFTER: u32 = u32::MAX;

pub(super) struct Vertex {
    /// The number of its value. Outputs are numbered after the nodes.
    pub(super) value: usize,
    /// Spells out everything but the operands and holes. Part of `structure_hash`, so it must not change.
    pub(super) label: String,
    /// Each operand's port and vertex. Operands that can change places share a port.
    pub(super) operands: Vec<(u32, usize)>,
    pub(super) holes: Range<usize>,
    pub(super) commutes: bool,
}

pub(super) struct Skeleton {
    /// Each comes after its operands.
    pub(super) vertices: Vec<Vertex>,
    pub(super) holes: Vec<Hole>,
    pub(super) live: Vec<bool>,
}

impl Skeleton {
    pub(super) fn of(graph: &Graph, inputs: &Inputs, roles: &[Role]) -> Skeleton {
        let effects = Effects::of(graph, inputs);
        let skeleton = Skeleton { vertices: Vec::new(), holes: Vec::new(), live: Vec::new() };
        let mut builder = Builder { graph, roles, skeleton, vertex_of: vec![0; effects.live.len()] };
        for (value, role) in
            roles.iter().enumerate().filter(|(value, role)| effects.live[*value] && **role != Role::Constant)
        {
            let label = match role {
                Role::Tensor if effects.shares_written_buffer[value] => "shared tensor",
                Role::Tensor => "tensor",
                _ => "number",
            };
            builder.push(builder.vertex(value, label, false));
        }
        for (value, node) in (roles.len()..).zip(graph.nodes()).filter(|(value, _)| effects.live[*value]) {
            let mut vertex =
                builder.vertex(value, node.op.name(), pieces::commutes(node, graph.nodes(), roles));
            for argument in pieces::arguments(node, vertex.commutes) {
                vertex.label.extend([" ", argument.name, "="]);
                builder.encode(&mut vertex, argument.arg, argument.openness);
            }
            vertex
                .operands
                .extend(effects.after[value].iter().map(|&write| (AFTER, builder.vertex_of[write])));
            builder.push(vertex);
        }
        for (value, output) in (effects.live.len()..).zip(graph.outputs()) {
            let mut vertex = builder.vertex(value, "return ", false);
            builder.encode(&mut vertex, output, Openness::Numbers);
            builder.push(vertex);
        }
        Skeleton { live: effects.live, ..builder.skeleton }
    }
}

struct Builder<'a> {
    graph: &'a Graph,
    roles: &'a [Role],
    skeleton: Skeleton,
    vertex_of: Vec<usize>,
}

impl Builder<'_> {
    fn vertex(&self, value: usize, name: &str, commutes: bool) -> Vertex {
        let mut label = String::with_capacity(64);
        label.push_str(name);
        let holes = self.skeleton.holes.len();
        Vertex { value, label, operands: Vec::new(), holes: holes..holes, commutes }
    }

    fn push(&mut self, mut vertex: Vertex) {
        vertex.holes.end = self.skeleton.holes.len();
        if let Some(place) = self.vertex_of.get_mut(vertex.value) {
            *place = self.skeleton.vertices.len();
        }
        self.skeleton.vertices.push(vertex);
    }

    fn encode(&mut self, vertex: &mut Vertex, arg: &Arg, openness: Openness) {
        match pieces::piece(arg, openness, self.roles) {
            Piece::Operand(value) => {
                let port = if vertex.commutes { 0 } else { vertex.operands.len() as u32 };
                vertex.operands.push((port, self.vertex_of[number(self.graph, value)]));
                vertex.label.push('%');
            }
            Piece::Hole(hole) => {
                self.skeleton.holes.push(hole);
                vertex.label.push('?');
            }
            Piece::List(items) => {
                vertex.label.push('[');
                for item in items {
                    self.encode(vertex, item, openness);
                    vertex.label.push(',');
                }
                vertex.label.push(']');
            }
            // The length keeps a string from passing for more arguments.
            Piece::Literal(Arg::Str(text)) => _ = write!(vertex.label, "{}'{text}", text.len()),
            Piece::Literal(literal) => _ = write!(vertex.label, "{}", literal.python(&|_| "%")),
        }
    }
}
