//! All that is found out about one point.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Finding, Kernel, Rung};

/// One compiler's kernels for a point.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Program {
    /// Of all of them, as `bench` takes it; none if it failed.
    pub time_us: Option<f64>,
    /// Why it failed.
    pub failure: Option<String>,
    /// In the order in which they run.
    pub kernels: Vec<Kernel>,
}

/// Why a point takes Inductor as long as it does. It displays as one screen, and with `{:#}` adds the code.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The pattern's folder.
    pub dir: String,
    /// The point's id.
    pub point: String,
    /// The device's name.
    pub device: String,
    /// PyTorch's version.
    pub torch: String,
    /// Triton's, if it is installed.
    pub triton: String,
    /// The options that were set, each as it was written.
    pub inductor_config: BTreeMap<String, String>,
    /// How often the steps of the chosen models run it, in all.
    pub occurrences: u64,
    /// The least that it must move.
    pub bytes: Option<u64>,
    /// A copy of those.
    pub copy_us: Option<f64>,
    /// The costliest first; none at the memory's limit. They add up to about the time beyond the copy's.
    pub causes: Vec<Finding>,
    /// What Inductor makes of it.
    pub inductor: Program,
    /// What recanon's compiler does.
    pub native: Program,
    /// Empty unless it was asked for.
    pub ladder: Vec<Rung>,
}

impl Explanation {
    /// `PATTERN@POINT`.
    pub fn name(&self) -> String {
        format!("{}@{}", self.dir, self.point)
    }
}
