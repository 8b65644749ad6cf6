//! What is said of a search.

use std::fmt;

use recanon_ir::{Graph, Inputs};
use recanon_text::{bytes, count};
use serde::Serialize;

/// How large a case is.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Size {
    nodes: usize,
    inputs: usize,
    input_bytes: u64,
}

impl Size {
    /// Of `graph` on `inputs`.
    pub fn of(graph: &Graph, inputs: &Inputs) -> Size {
        let bytes = inputs.tensors().map(|(_, tensor)| tensor.element_count() * tensor.dtype().size());
        Size {
            nodes: graph.nodes().len(),
            inputs: inputs.specs().len(),
            input_bytes: bytes.fold(0, u64::saturating_add),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (nodes, inputs) = (count(self.nodes, "node"), count(self.inputs, "input"));
        write!(f, "{nodes}, {inputs} of {}", bytes(self.input_bytes))
    }
}

/// What a search has found. It displays as one line.
#[derive(Debug, Serialize)]
pub struct Summary {
    /// The pattern's folder.
    pub dir: String,
    /// The point's id.
    pub point: String,
    /// Where the smallest case is saved.
    pub file: String,
    /// How the command fails on it.
    pub failure: String,
    /// How often the command was run.
    pub tries: usize,
    /// Whether the search was cut short.
    pub interrupted: bool,
    /// The case that it started from.
    pub before: Size,
    /// The smallest.
    pub after: Size,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Summary { file, tries, before, after, .. } = self;
        write!(f, "{file}: {after}, from {before}; tries: {tries}")
    }
}
