/// Why a sweep could not go on. What goes wrong with one point is a [`Failure`](recanon_sweep::Failure).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device cannot be used.
    #[error(transparent)]
    Device(#[from] recanon_gpu::Error),
    /// No worker could be started.
    #[error("{0}")]
    Worker(String),
    /// Ray could not be started or reached.
    #[error("{0}")]
    Ray(String),
    /// The results could not be saved.
    #[error(transparent)]
    Unsaved(#[from] recanon_ir::Diagnostic),
    /// It was asked to stop before it had an answer.
    #[error("interrupted before there was an answer")]
    Cancelled,
    /// A temporary file or a pipe failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
