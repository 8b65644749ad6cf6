//! What the command and its worker say to each other, one line of JSON at a time. Both are the same build.

use std::ffi::OsString;
use std::path::Path;

use recanon_trace::{Compilation, Launch};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Args;

/// Starts each line of the worker's, since kernels may print too.
pub(super) const MARK: &str = "\u{1}recanon ";

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) compilation: Value,
    pub(super) launch: Value,
    pub(super) trace: OsString,
    pub(super) out: Option<OsString>,
    pub(super) seed: u64,
    pub(super) warm_l2: bool,
}

impl Request {
    pub(super) fn new(
        args: &Args,
        compilation: &Compilation,
        launch: &Launch,
        trace: &Path,
        out: Option<&Path>,
    ) -> Request {
        Request {
            compilation: compilation.event().clone(),
            launch: json!({"grid": launch.grid, "extracted_args": launch.descriptors()}),
            trace: trace.into(),
            out: out.map(Into::into),
            seed: args.seed,
            warm_l2: args.warm_l2,
        }
    }
}

/// The worker's first line, or why it cannot work.
pub(super) type Greeting = Result<Device, String>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Device {
    pub(super) name: String,
    pub(super) peak_gb_per_s: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Ran(Measured),
    /// It was not launched.
    Skipped(String),
    /// The worker may be unable to use the GPU again.
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Measured {
    pub(super) time_us: f64,
    pub(super) spread_us: f64,
    pub(super) runs: usize,
    /// `ptxas` and its release, or `driver`.
    pub(super) assembled_by: String,
    pub(super) from_blobs: Vec<String>,
    pub(super) missing_blobs: Vec<String>,
}
