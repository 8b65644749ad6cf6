use std::io;
use std::path::{Path, PathBuf};

/// Why a corpus was not written. It is then as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EmitError {
    /// The file system refused.
    #[error("{}: {cause}", .path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The folder holds something that writing would damage.
    #[error("{}: {cause}", .path.display())]
    Refused {
        /// The file or folder.
        path: PathBuf,
        /// What is in the way, and what to do about it.
        cause: String,
    },
    /// These files were edited by hand or written by another tool, and overwriting was not forced.
    #[error("refusing to overwrite what was edited by hand, damaged or written by another tool: {}", list(.0))]
    Edited(Vec<PathBuf>),
    /// The corpus has another model of this name, and replacing it was not asked for.
    #[error("the corpus has a model `{model}` that {evidence}")]
    OtherSource {
        /// The name of both.
        model: String,
        /// Why they are taken for two.
        evidence: String,
    },
    /// An earlier stage stopped before its end.
    #[error("an earlier stage stopped, so nothing was written")]
    Interrupted,
}

impl From<recanon_os::FolderError> for EmitError {
    fn from(error: recanon_os::FolderError) -> EmitError {
        EmitError::Io { path: error.path, cause: error.cause }
    }
}

impl EmitError {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> EmitError {
        move |cause| EmitError::Io { path: path.into(), cause }
    }

    pub(crate) fn refused(path: impl Into<PathBuf>, cause: impl ToString) -> EmitError {
        EmitError::Refused { path: path.into(), cause: cause.to_string() }
    }
}

fn list(paths: &[PathBuf]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<_> = paths.iter().take(SHOWN).map(|path| path.display().to_string()).collect();
    match paths.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{}, and {more} more", shown.join(", ")),
    }
}
