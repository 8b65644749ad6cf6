//! Compiles the sources that `recanon-native` writes, and keeps the results on disk.

mod build;
mod cache;
mod cc;
mod compiler;
mod error;
mod nvrtc;

pub use build::Build;
pub use cache::Cache;
pub use compiler::{Binary, Compiler};
pub use error::Error;
