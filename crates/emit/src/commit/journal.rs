//! The commit for where folders cannot be exchanged: stage everything inside the corpus, then move it in.
//!
//! Renaming the staging folder to the journal is the point of no return. A writer killed before it has
//! changed nothing; after it, the next writer finishes the moves.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use walkdir::WalkDir;

use super::{Changes, remove_pattern};
use crate::EmitError;

const STAGING: &str = ".recanon-staging";
const JOURNAL: &str = ".recanon-journal";

pub(super) fn commit(root: &Path, changes: &Changes) -> Result<(), EmitError> {
    let staged = stage(root, changes);
    recover(root).and(staged)
}

fn stage(root: &Path, changes: &Changes) -> Result<(), EmitError> {
    let staging = root.join(STAGING);
    let (files, removed) = (staging.join("files"), staging.join("removed"));
    let mut folders = [files.clone(), removed.clone()]
        .into_iter()
        .chain(changes.removed.iter().map(|name| removed.join(name)));
    folders.try_for_each(fs::create_dir_all).map_err(EmitError::io(root))?;
    changes.write_files(&files, root, true)?;
    fs::rename(staging, root.join(JOURNAL)).map_err(EmitError::io(root))
}

pub(super) fn recover(root: &Path) -> Result<(), EmitError> {
    let (staging, journal) = (root.join(STAGING), root.join(JOURNAL));
    _ = fs::remove_dir_all(&staging);
    if journal.exists() {
        replay(&journal, root)
            .and_then(|()| fs::rename(&journal, &staging))
            .map_err(EmitError::io(&journal))?;
        _ = fs::remove_dir_all(&staging);
    }
    Ok(())
}

/// In order of name, which puts patterns in place before the manifests that name them.
fn replay(journal: &Path, root: &Path) -> io::Result<()> {
    let files = journal.join("files");
    for entry in WalkDir::new(&files).sort_by_file_name() {
        let entry = entry?;
        let target = root.join(entry.path().strip_prefix(&files).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(target)
        } else {
            move_file(entry.path(), &target)
        }?;
    }
    for entry in journal.join("removed").read_dir()? {
        remove_pattern(root, &entry?.file_name().to_string_lossy());
    }
    Ok(())
}

fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let beside = to.with_added_extension("part");
            fs::copy(from, &beside).and_then(|_| fs::rename(beside, to))
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_writer_killed_after_staging_is_finished_by_the_next() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        fs::create_dir_all(root.join("canonical/old")).unwrap();
        fs::write(root.join("canonical/old/repro.py"), "old").unwrap();
        let files =
            ["canonical/new/repro.py", "manifest.json"].map(|path| (path.into(), "new".into())).into();
        stage(root, &Changes { files, removed: ["old".into()].into() }).unwrap();
        assert!(root.join("canonical/old/repro.py").exists() && !root.join("manifest.json").exists());

        recover(root).unwrap();
        let paths = WalkDir::new(root)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter()
            .map(|entry| entry.unwrap().into_path());
        let expected = ["canonical", "canonical/new", "canonical/new/repro.py", "manifest.json"];
        assert_eq!(paths.collect::<Vec<_>>(), expected.map(|path| root.join(path)));
    }
}
