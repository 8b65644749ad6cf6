//! Makes a graph and its inputs smaller while a test still fails. The test is a callback, which may ask a
//! [`Runner`] whether a command still has the same [`Failure`].
//!
//! ```
//! let region = recanon_parse::parse_region(
//!     b"
//! class Repro:
//!     def forward(self, x):
//!         return torch.ops.aten.neg.default(torch.ops.aten.erf.default(torch.ops.aten.exp.default(x)))
//! def make_inputs():
//!     return [torch.randn(512, 768)]
//! ",
//! )?;
//! let (graph, inputs) = recanon_shrink::shrink(&region.graph, &region.inputs, |graph, _| {
//!     Ok::<_, std::io::Error>(graph.nodes().iter().any(|node| node.op.short_name() == "erf"))
//! })?;
//! assert_eq!(graph.nodes().len(), 1);
//! assert_eq!(inputs.specs()[0].as_tensor().unwrap().shape(), [2, 2]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod case;
mod edits;
mod failure;
mod positions;
mod runner;
mod search;
mod sizes;
mod summary;

use recanon_ir::{Graph, Inputs};

pub use failure::Failure;
pub use runner::{Outcome, RunError, Runner};
pub use summary::{Size, Summary};

/// The smallest graph and inputs found for which `fails` gives `true`, as it is assumed to for those given.
///
/// Each candidate passes shape inference, is shown once, and is smaller than the last that failed, so the last to
/// fail is the best so far. An error from `fails` ends the search.
pub fn shrink<E>(
    graph: &Graph,
    inputs: &Inputs,
    mut fails: impl FnMut(&Graph, &Inputs) -> Result<bool, E>,
) -> Result<(Graph, Inputs), E> {
    let best = search::run(case::Case::new(graph.clone(), inputs.clone()), &mut fails)?;
    Ok((best.graph, best.inputs))
}
