//! Kernels for a schedule, and their CUDA or C source. It starts no compiler.
//!
//! [`generate`] builds a [`Kernel`], which is plain data, for each launch, verifies it and prints it.

mod build;
mod draft;
mod generate;
mod kernel;
mod print;
mod program;

pub use crate::draft::Draft;
pub use crate::generate::generate;
pub use crate::kernel::{
    Address, Expr, Function, Kernel, Loop, Operator, Pace, Parameter, Statement, Step, Type, Variable,
};
pub use crate::program::{Argument, Buffer, Fault, Launch, Output, Program, Traffic};
