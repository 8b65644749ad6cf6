//! The files that describe a pattern, as they were when read.

use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;

use crate::files;

/// A file that exists, with its bytes or the reason why they cannot be read.
pub(crate) type File = (PathBuf, Result<Vec<u8>, Diagnostic>);

/// All that a [`PatternFolder`](crate::PatternFolder) is made from: `meta.json` and the shapes file.
#[derive(Clone, Debug)]
pub struct FolderFiles {
    pub(crate) path: PathBuf,
    pub(crate) meta: Option<File>,
    pub(crate) shapes: Option<File>,
}

impl FolderFiles {
    /// Reads those of the folder at `path`, without parsing them.
    pub fn read(path: &Path) -> FolderFiles {
        let file = |name: &str| {
            let path = path.join(name);
            let bytes = files::bytes(&path);
            (bytes.is_ok() || path.exists()).then_some((path, bytes))
        };
        let shapes = file("shapes.json").or_else(|| file("shapes.txt"));
        FolderFiles { path: path.into(), meta: file("meta.json"), shapes }
    }

    /// Each file that exists, with its bytes if they could be read.
    pub fn contents(&self) -> impl Iterator<Item = (&Path, Option<&[u8]>)> {
        self.meta.iter().chain(&self.shapes).map(|(path, bytes)| (path.as_path(), bytes.as_deref().ok()))
    }
}
