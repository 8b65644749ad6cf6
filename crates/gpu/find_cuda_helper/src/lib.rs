//! Stands in for the crate that cust's build scripts call, which panics where there is no CUDA toolkit.

/// Links nothing: `recanon-gpu` opens the driver at run time.
pub fn include_cuda() {}
