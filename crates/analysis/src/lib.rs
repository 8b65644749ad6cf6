//! Follows ranges of values through a graph, to find the inputs and constants that do not suit it, and follows
//! dimensions, to find its [shape family](shape_family).
//!
//! ```
//! use recanon_ir::Generator;
//!
//! let mut region = recanon_parse::parse_region(
//!     b"
//! class Repro:
//!     def forward(self, table, ids):
//!         return torch.ops.aten.embedding.default(table, torch.ops.aten.add.Tensor(ids, 2))
//! def make_inputs():
//!     return [torch.randn(10, 4), torch.randint(0, 100, [8])]
//! ",
//! )?;
//! recanon_analysis::mend_generators(&region.graph, &mut region.inputs);
//! let ids = region.inputs.specs()[1].as_tensor().unwrap();
//! assert_eq!(ids.generator, Some(Generator::Index { low: 0, high: 8 }));
//! # Ok::<(), recanon_parse::ParseError>(())
//! ```

mod baked;
mod distinct;
mod domains;
mod family;
mod indices;
mod ranges;
mod stand_in;

use recanon_ir::{Graph, Inputs, Types};

pub use baked::{BakedCount, baked_counts};
pub use distinct::{RepeatedIndex, repeated_indices};
pub use family::{ShapeFamily, shape_family};
pub use indices::{UnsafeIndex, unsafe_indices};
pub use stand_in::stand_in_generators;

/// Changes the generators that do not suit `graph`, and no others. Indices are narrowed to what they index, and
/// become permutations where a scatter needs them distinct. What reaches a root, a logarithm or a divisor
/// unguarded becomes positive. Mending twice changes nothing more.
pub fn mend_generators(graph: &Graph, inputs: &mut Inputs) {
    if graph.params().len() == inputs.specs().len()
        && (indices::may_index(graph) || domains::may_leave_domain(graph))
    {
        let typed = ranges::Typed { graph, types: &Types::infer(graph, inputs) };
        domains::make_positive(typed, inputs);
        indices::narrow(typed, inputs);
        distinct::permute(typed, inputs);
    }
}
