//! The types that recanon's stages share.

mod compact;
mod dtype;
pub mod json;
pub mod limits;
mod scalar;
mod spec;

pub use dtype::{DType, DTypeKind};
pub use scalar::Scalar;
pub use spec::{Device, Generator, InputSpec, Inputs, SpecError, TensorSpec};
