//! What a sweep holds of one whole graph.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// The place of a whole graph in its model's step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// The model's name.
    pub model: String,
    /// How often one step runs it.
    pub runs: u64,
    /// How many graphs the step has, counting each size of one.
    pub graphs: usize,
    /// A digest of the model's points and their counts, by which a later capture of it is told. It may be empty.
    #[serde(default)]
    pub capture: String,
}

impl Share {
    pub(crate) fn is_of_another_capture(&self, other: &Share) -> bool {
        self.model == other.model && (&self.capture, self.graphs) != (&other.capture, other.graphs)
    }
}

/// Where the time of one run of a whole graph goes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Split {
    /// They add up to its time.
    pub parts: Vec<Part>,
    /// The calls that could not be made, whose time is in no part.
    pub open: BTreeSet<String>,
}

/// All the calls of one kind and name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// What is called.
    pub kind: PartKind,
    /// For a region `FOLDER@POINT`; else an operator or a kernel.
    pub name: String,
    /// How often it is.
    pub calls: u64,
    /// The time of all those.
    pub time_us: f64,
    /// For a region, as much of that as its bytes take at the speed of a copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit_us: Option<f64>,
}

/// What a part of a graph's time is spent in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PartKind {
    /// The kernels of a point.
    Region,
    /// Other generated kernels, such as one that changes a layout for a library.
    Generated,
    /// Matrix products.
    Product,
    /// Convolutions.
    Convolution,
    /// Attention.
    Attention,
    /// The program's own Triton kernels.
    Triton,
    /// Any other operator, of PyTorch or of the program.
    #[serde(other)]
    Operator,
}

impl PartKind {
    /// Whether the compiler wrote it from the graph's own nodes.
    pub fn is_generated(self) -> bool {
        matches!(self, PartKind::Region | PartKind::Generated)
    }
}
