use std::path::PathBuf;

use recanon_ir::Diagnostic;

impl From<recanon_os::FolderError> for PartitionError {
    fn from(error: recanon_os::FolderError) -> PartitionError {
        Diagnostic::error(error.path, error.cause).into()
    }
}

/// Why nothing could be partitioned. Problems with single graphs are diagnostics instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PartitionError {
    /// A path cannot be read, or the output cannot be written.
    #[error(transparent)]
    File(#[from] Diagnostic),
    /// There is no graph below this path.
    #[error("{}: found no full_graph_*.py or fx_graph_runnable file there", .0.display())]
    NoGraphs(PathBuf),
    /// This log has no graph that can be read. The diagnostics may say why.
    #[error("{}: found no ATen graph in this trace, so nothing was compiled or it ended before that", .0.display())]
    EmptyTrace(PathBuf, Vec<Diagnostic>),
    /// Two folders would be written to the same place.
    #[error("the model `{0}` is in more than one of the inputs; give the folder above them instead")]
    RepeatedModel(String),
    /// A capture that was made from something else is in the way.
    #[error("the model `{model}` in {} was made from something else", .folder.display())]
    Occupied {
        /// The name that both want.
        model: String,
        /// The capture folder or the corpus that has it.
        folder: PathBuf,
    },
}
