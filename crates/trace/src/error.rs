use std::path::PathBuf;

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
}
