//! The compiler as commands use it: many points at once ([`Batch`]), and one that is run ([`RunReport`]).
//! A panic in the compiler costs one graph.
//!
//! ```
//! use recanon_ir::{DType, InputSpec, Inputs, TensorSpec};
//! use recanon_native::{Options, Target};
//! use recanon_service::{Batch, Point};
//!
//! let graph = recanon_parse::parse_graph(b"class Repro:\n def forward(self, x):\n  return torch.ops.aten.exp.default(x)")?;
//! let inputs = Inputs::new(vec![InputSpec::Tensor(TensorSpec::contiguous(DType::F32, vec![8])?)], Vec::new())?;
//! let point = Point { dir: "exp", id: "a1", graph: &graph, inputs: &inputs };
//! let batch = Batch::plan(vec![point], &Options::new(Target::Cuda));
//! assert_eq!(batch.files()[1].0, "exp/a1_0.cu");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod error;
mod run;

pub use batch::{Batch, BatchReport, Point, Refused};
pub use error::{Error, contained};
pub use run::RunReport;

/// The GPU that is compiled for when none is named.
pub const DEFAULT_ARCHITECTURE: &str = "sm_90";
