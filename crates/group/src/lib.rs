//! The group stage: decides which captures are one program, and lifts the constants that differ.
//!
//! Two graphs are one program if they differ only in names, dead code, sizes and numbers, the order of
//! inputs, outputs and independent nodes, and the operand order of commutative operators.
//!
//! ```
//! use recanon_group::{Grouper, Options};
//! use recanon_ir::stage::{Program, Record};
//!
//! let program = |epsilon: &str| {
//!     let text = format!(
//!         "class Repro:\n def forward(self, x):\n  return torch.ops.aten.add.Tensor(x, {epsilon})\n\
//!          def make_inputs():\n return [torch.randn(8)]"
//!     );
//!     let region = recanon_parse::parse_region(text.as_bytes()).unwrap();
//!     Program::new("region.py".into(), region.graph, vec![(Record::default(), region.inputs)])
//! };
//! let mut grouper = Grouper::new(Options::default());
//! grouper.add(vec![program("1e-05"), program("1e-12")]);
//!
//! let [pattern] = &grouper.finish().patterns[..] else { panic!("they are one program") };
//! assert_eq!(pattern.points.len(), 2);
//! assert_eq!(pattern.graph.as_ref().unwrap().params()[1].name, "_lifted_other_0");
//! ```

mod bucket;
mod form;
mod frozen;
mod grouper;
mod layouts;
mod lender;
mod lift;
mod member;
mod names;
mod options;
mod points;
mod prepare;
mod published;
mod sources;
mod stage;
mod template;

use recanon_ir::{Graph, Inputs};

pub use form::fingerprint::Fingerprint;
pub use grouper::{Grouped, Grouper};
pub use layouts::are_interchangeable;
pub use options::{Options, Prune};
pub use prepare::settle_uncertain;
pub use published::{describe, pattern_hash, shape_hash};
pub use stage::run;

/// The `structure_hash` of `graph`: equal for graphs that are one program.
///
/// `inputs` only tell tensors, lists and numbers apart. Gives nothing unless there is one for each parameter.
pub fn structure_hash(graph: &Graph, inputs: &Inputs) -> Option<String> {
    (graph.params().len() == inputs.specs().len())
        .then(|| names::short_hash(&form::Form::of(graph, inputs, form::Alignment::ByPosition).structure))
}
