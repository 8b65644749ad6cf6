//! What the supervisor and its worker say to each other, one line of JSON at a time. Both are the same build.

use std::ffi::OsString;
use std::path::Path;

use recanon_trace::{Compilation, Launch};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Starts each line of the worker's, since kernels may print too.
pub(super) const MARK: &str = "\u{1}recanon ";

/// How a [`Supervisor`](crate::Supervisor) replays each launch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// For the tensors that have no blob.
    pub seed: u64,
    /// Whether the L2 cache keeps what the run before left there.
    pub warm_l2: bool,
    /// The file that gets the tensors as one run leaves them. A worker that is killed may leave a part of it.
    pub out: Option<OsString>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) compilation: Value,
    pub(super) launch: Value,
    pub(super) trace: OsString,
    pub(super) settings: Settings,
}

impl Request {
    pub(super) fn new(
        compilation: &Compilation,
        launch: &Launch,
        trace: &Path,
        settings: &Settings,
    ) -> Request {
        Request {
            compilation: compilation.event().clone(),
            launch: json!({"grid": launch.grid, "extracted_args": launch.descriptors()}),
            trace: trace.into(),
            settings: settings.clone(),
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
