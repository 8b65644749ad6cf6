//! What makes one side of `ab` another compiler, besides Inductor's options.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

/// How the workers of one side are started.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Side {
    /// Variables that are added to their environment.
    pub env: BTreeMap<String, String>,
    /// What each runs before it compiles.
    pub setup: Option<SetupFile>,
    /// Their interpreter, if it is not the usual one.
    pub python: Option<PathBuf>,
    /// Files that stand in for those of the installed PyTorch.
    pub overlay: Option<Overlay>,
}

/// A Python file, as it was when the run began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetupFile {
    /// Absolute.
    pub path: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// An installed package, with some files replaced.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Overlay {
    /// The package's folder.
    pub installed: PathBuf,
    /// By their paths in it. None for one that is to be missing.
    pub files: BTreeMap<PathBuf, Option<String>>,
}

impl Overlay {
    /// Makes the package in `folder`, from its own files and links to the others.
    pub(crate) fn lay_out(&self, folder: &Path) -> io::Result<()> {
        let root = folder.join(self.installed.file_name().unwrap_or_default());
        let folders: BTreeSet<&Path> = self.files.keys().flat_map(|file| file.ancestors().skip(1)).collect();
        // Python replaces a link to stale bytecode, and so leaves the installed file alone.
        let bytecode = Vec::from_iter(folders.iter().map(|it| it.join("__pycache__")));
        let own: BTreeSet<&Path> = bytecode.iter().map(PathBuf::as_path).chain(folders).collect();
        for inside in &own {
            fs::create_dir_all(root.join(inside))?;
            for entry in self.installed.join(inside).read_dir().into_iter().flatten() {
                let path = inside.join(entry?.file_name());
                if !own.contains(&*path) && !self.files.contains_key(&path) {
                    symlink(self.installed.join(&path), root.join(&path))?;
                }
            }
        }
        let mut present = self.files.iter().filter_map(|(path, text)| Some((path, text.as_ref()?)));
        present.try_for_each(|(path, text)| fs::write(root.join(path), text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlay_replaces_adds_and_removes_without_touching_the_package() {
        let (site, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let installed = site.path().join("torch");
        for file in ["a.py", "lib/b.so", "deep/er/c.py", "deep/er/d.py", "deep/e.py"] {
            recanon_os::write_file(&installed.join(file), "old").unwrap();
        }
        let files = [("deep/er/c.py", Some("new")), ("deep/e.py", None), ("fresh/f.py", Some("new"))];
        let files = files.map(|(path, text)| (path.into(), text.map(String::from))).into();
        Overlay { installed: installed.clone(), files }.lay_out(folder.path()).unwrap();

        let read = |root: &Path, file: &str| fs::read_to_string(root.join(file)).unwrap_or("none".into());
        let names = ["a.py", "lib/b.so", "deep/er/c.py", "deep/er/d.py", "deep/e.py", "fresh/f.py"];
        let laid = names.map(|file| read(&folder.path().join("torch"), file));
        assert_eq!(laid, ["old", "old", "new", "old", "none", "new"]);
        assert_eq!(names.map(|file| read(&installed, file)), ["old", "old", "old", "old", "old", "none"]);
    }
}
