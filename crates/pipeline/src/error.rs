use std::path::PathBuf;

use recanon_emit::EmitError;
use recanon_scan::ScanError;

/// Why a corpus was not written. It is then as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PipelineError {
    /// What was to be read could not be.
    #[error(transparent)]
    Scan(#[from] ScanError),
    /// The corpus could not be opened or changed.
    #[error(transparent)]
    Emit(#[from] EmitError),
    /// There is nothing to collect garbage from.
    #[error("{}: there is no such corpus", .0.display())]
    NoCorpus(PathBuf),
    /// Nothing says what is garbage.
    #[error("{}: there is no manifest to say what is in use", .0.display())]
    NoManifest(PathBuf),
}
