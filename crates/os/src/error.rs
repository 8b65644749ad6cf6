use std::io;
use std::path::{Path, PathBuf};

/// Why a folder was not changed, or not read.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", .path.display())]
pub struct FolderError {
    /// The folder, or a file by the path that it was to have.
    pub path: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> FolderError {
    move |cause| FolderError { path: path.into(), cause }
}
