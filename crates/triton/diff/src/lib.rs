//! Says what differs between two Triton traces: the kernels that are added, gone and changed.
//!
//! Names that Inductor has numbered, paths, addresses and an autotuner's trials are no differences.

mod kernel;
mod normal;
mod pair;
mod pairing;
mod report;

pub use pair::{Difference, Pair};
pub use report::TraceDiff;
