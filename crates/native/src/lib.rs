//! Compiles a graph to fused kernels, as CUDA or C source.

mod options;
mod program;
mod refusal;

pub use options::{Options, Target};
pub use program::{Argument, Buffer, Launch, Output, Program};
pub use refusal::Refusal;
