use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;

/// Why a trace could not be read at all. Problems with single records are diagnostics instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    /// A file or folder cannot be opened.
    #[error(transparent)]
    Unreadable(#[from] Diagnostic),
    /// There is no compilation or launch there.
    #[error("{}: found no Triton trace there", .0.display())]
    NoTrace(PathBuf),
    /// The same, and this is where reading ended.
    #[error("{}: found no Triton trace there; {}: {}", .0.display(), .1.path.display(), .1.message)]
    Damaged(PathBuf, Box<Diagnostic>),
}

impl TraceError {
    pub(crate) fn no_trace(path: &Path, problems: &[Diagnostic]) -> TraceError {
        match problems.last() {
            Some(last) => TraceError::Damaged(path.into(), last.clone().into()),
            None => TraceError::NoTrace(path.into()),
        }
    }
}
