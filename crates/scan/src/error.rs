use std::path::PathBuf;

use recanon_ir::Diagnostic;

/// Why a scan could not be done at all. Problems with single files are diagnostics instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScanError {
    /// The path, or a file that everything else depends on, cannot be read.
    #[error(transparent)]
    Unreadable(#[from] Diagnostic),
    /// The folder holds nothing that recanon reads.
    #[error("{}: found no index.json, region file, fx_graph_runnable file or corpus there", .0.display())]
    NoCaptures(PathBuf),
    /// The path is not a corpus, nor a part of one.
    #[error("{}: not a corpus, a pattern folder or a shapes file", .0.display())]
    NoCorpus(PathBuf),
    /// Two inputs give a model the same name.
    #[error("the model `{0}` is in more than one of the inputs")]
    RepeatedModel(String),
    /// The manifests cannot be trusted to say what is unused.
    #[error("{}: nothing was removed, because {}; `recanon check` lists all that disagrees", .0.display(), .1)]
    Disagreement(PathBuf, String),
    /// The next stage stopped listening.
    #[error("the next stage stopped")]
    Disconnected,
}
