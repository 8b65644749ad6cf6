//! The compiler as commands use it: many points at once ([`Batch`]), one that is run ([`RunReport`]), and the
//! [`Server`] behind `@recanon.native`. A panic in the compiler costs one graph.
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
mod reply;
mod run;
mod server;

pub use batch::{Batch, BatchReport, Point, Refused};
pub use error::{Error, contained};
pub use run::RunReport;
pub use server::{DEFAULT_ARCHITECTURE, Server};
