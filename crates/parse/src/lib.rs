//! The parse stage: the text of a captured region in, its graph and input specs out. Nothing is run.
//!
//! ```
//! let region = recanon_parse::parse_region(
//!     br#"
//! class Repro(torch.nn.Module):
//!     def forward(self, x: "f32[2, 3]"):
//!         exp: "f32[2, 3]" = torch.ops.aten.exp.default(x);  x = None
//!         return exp
//!
//! def make_inputs():
//!     return [torch.randn(6, device='cuda').as_strided([2, 3], [1, 2])]
//! "#,
//! )?;
//! assert_eq!(region.graph.nodes()[0].op.name(), "aten.exp.default");
//! assert_eq!(region.inputs.specs()[0].as_tensor().unwrap().strides(), [1, 2]);
//! # Ok::<(), recanon_parse::ParseError>(())
//! ```

mod decode;
mod error;
mod eval;
mod forward;
mod imports;
mod region;
mod script;
mod stage;
mod syntax;
mod whole;

pub use error::ParseError;
pub use forward::OPAQUE;
pub use region::{Region, parse_graph, parse_region, parse_signature};
pub use stage::{parse_source, run};
pub use whole::{Unread, WholeGraph, is_script, parse_script, parse_whole_graph};
