use std::path::PathBuf;

use recanon_trace::TraceError;

/// Why a launch was not found, or no script was written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReproduceError {
    /// The trace has no such kernel or launch.
    #[error("{0}")]
    NotFound(String),
    /// The trace lacks something that a script needs.
    #[error("cannot reproduce this launch: {0}")]
    Incomplete(String),
    /// A filter is not of the form `key=value`.
    #[error("`{0}` is not of the form key=value, as in `num_warps=4` or `x.shape[0]=128`")]
    Filter(String),
    /// A template has a placeholder that nothing fills.
    #[error("the template has the unknown placeholder {0}_PLACEHOLDER")]
    Placeholder(String),
    /// A saved tensor is not what was recorded.
    #[error("{}: this saved tensor does not have the recorded hash; remove it to use statistics", .0.display())]
    Corrupt(PathBuf),
    /// A file cannot be read or written.
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, std::io::Error),
    /// The trace cannot be read.
    #[error(transparent)]
    Trace(#[from] TraceError),
}

impl ReproduceError {
    pub(crate) fn at(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> ReproduceError {
        move |error| ReproduceError::File(path.into(), error)
    }
}
