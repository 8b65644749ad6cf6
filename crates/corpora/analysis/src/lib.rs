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
mod flow;
mod foreach;
mod indices;
mod masks;
mod ranges;
mod stand_in;
mod zeros;

use recanon_ir::{Graph, Inputs, Types};

pub use baked::{BakedCount, baked_counts};
pub use distinct::{RepeatedIndex, repeated_indices};
pub use family::{ShapeFamily, resized, shape_family};
pub use indices::{UnsafeIndex, unsafe_indices};
pub use stand_in::stand_in_generators;

/// One change can call for another: a divisor that is no longer 0 may then need to be positive.
const MAX_ROUNDS: usize = 8;

/// Changes the generators that do not suit `graph`, and no others. Indices are narrowed to what they index, and
/// become permutations where a scatter needs them distinct. What reaches a root, a logarithm, a divisor or an
/// exponential unguarded gets a range that keeps the result finite. Mending twice changes nothing more.
pub fn mend_generators(graph: &Graph, inputs: &mut Inputs) {
    mend(graph, inputs, zeros::Recorded::Stay);
}

/// As [`mend_generators`], and replaces recorded values that make every result zero. A corpus keeps those, since they
/// are what was captured, but no kernel can be judged on them.
pub fn mend_to_run(graph: &Graph, inputs: &mut Inputs) {
    mend(graph, inputs, zeros::Recorded::GiveWay);
}

fn mend(graph: &Graph, inputs: &mut Inputs, recorded: zeros::Recorded) {
    if graph.params().len() != inputs.specs().len() {
        return;
    }
    let graph = &*foreach::unrolled(graph);
    if !(zeros::may_be_blank(inputs) || indices::may_index(graph) || domains::may_leave_domain(graph)) {
        return;
    }
    let typed = ranges::Typed { graph, types: &Types::infer(graph, inputs) };
    for _ in 0..MAX_ROUNDS {
        let before = inputs.clone();
        domains::keep_inside(typed, inputs);
        indices::narrow(typed, inputs);
        distinct::permute(typed, inputs);
        masks::let_through(typed, inputs);
        zeros::avoid(typed, inputs, recorded);
        if *inputs == before {
            break;
        }
    }
}
