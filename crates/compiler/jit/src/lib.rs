//! Compiles the sources that `recanon-native` writes, keeps the results on disk, and runs and times them.
//!
//! ```
//! use recanon_ir::{DType, InputSpec, Inputs, TensorSpec};
//! use recanon_jit::{Build, Cache, Compiler, Device};
//!
//! let graph = recanon_parse::parse_graph(b"class Repro:\n def forward(self, x):\n  return torch.ops.aten.add.Tensor(x, 1)")?;
//! let inputs = Inputs::new(vec![InputSpec::Tensor(TensorSpec::contiguous(DType::F32, vec![8])?)], Vec::new())?;
//!
//! let (mut device, compiler) = (Device::cpu(), Compiler::cpu(Cache::none()?)?);
//! let build = Build::plan(&compiler, &graph, &inputs, device.options())?;
//! let mut loaded = device.load(&build, 42)?;
//! loaded.run()?;
//! assert_eq!(loaded.read(&loaded.results()[0])?.len(), 8 * 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod cache;
mod cc;
mod compiler;
mod device;
mod error;
mod kernels;
mod loaded;
mod memory;
mod nvrtc;
mod resident;
mod saved;
mod timer;
mod winners;

pub use build::Build;
pub use cache::Cache;
pub use compiler::{Binary, Compiler};
pub use device::Device;
pub use error::Error;
pub use loaded::{Loaded, ResultTensor};
pub use resident::{Entry, Resident};
pub use timer::Timer;
pub use winners::Winner;
