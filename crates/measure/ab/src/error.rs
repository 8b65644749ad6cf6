use std::path::PathBuf;

/// Why there are no results.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The points could not be run.
    #[error(transparent)]
    Bench(#[from] recanon_bench::Error),
    /// A sweep could not be read or saved.
    #[error(transparent)]
    Sweep(#[from] recanon_ir::Diagnostic),
    /// Another file of the folder could not be saved.
    #[error(transparent)]
    Output(#[from] recanon_output::OutputError),
    /// The page could not be made.
    #[error(transparent)]
    Page(#[from] recanon_report::PageError),
    /// The system refused.
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, std::io::Error),
    /// The checkout, its commits or the installed PyTorch cannot be used.
    #[error("{0}")]
    History(String),
    /// It was asked to stop.
    #[error("interrupted; the same command goes on from here")]
    Interrupted,
}
