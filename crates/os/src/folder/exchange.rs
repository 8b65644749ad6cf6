//! The usual commit: build the new folder beside the old, from hard links, and exchange the two in one step.
//!
//! The old folder is then brought up to date and exchanged back. The path shows a whole folder throughout,
//! and shells and editors that are inside it keep a folder that exists.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use walkdir::WalkDir;

use super::changes::{is_folder, remove_if_there};
use super::{Changes, Content};
use crate::Lock;
use crate::error::{FolderError, at};

pub(super) const SUFFIX: &str = ".recanon-swap";

/// A folder with more entries than this holds far more than a corpus, and is not worth mirroring.
const MAX_ENTRIES: usize = 500_000;

fn spare_of(root: &Path) -> Option<PathBuf> {
    Some(root.with_file_name(format!(".{}{SUFFIX}", root.file_name()?.to_string_lossy())))
}

pub(super) fn clear(root: &Path) {
    _ = spare_of(root).map(fs::remove_dir_all);
}

/// Gives false, with nothing changed, where this cannot work: a mount point, a parent that cannot be written,
/// a linked folder, or a file system without hard links or exchange.
pub(super) fn commit(root: &Path, changes: &Changes, is_new: bool) -> Result<bool, FolderError> {
    let mut above = changes.folders();
    above.extend(changes.removals().flat_map(|path| path.ancestors().skip(1)));
    let through_link = above.iter().any(|folder| root.join(folder).is_symlink());
    let Some(spare) = spare_of(root).filter(|_| !through_link) else { return Ok(false) };
    let committed = commit_through(&spare, root, changes, is_new);
    clear(root);
    committed
}

fn commit_through(spare: &Path, root: &Path, changes: &Changes, is_new: bool) -> Result<bool, FolderError> {
    let unless_full = |error: io::Error| match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Err(at(root)(error)),
        _ => Ok(false),
    };
    // Whoever opens the path after the exchange must find it locked too.
    let mirrored = probe(spare).and_then(|()| mirror(root, spare));
    let _lock = match mirrored.and_then(|()| Lock::acquire(spare, true, &mut None::<fn()>)) {
        Ok(lock) => lock,
        Err(error) => return unless_full(error),
    };
    apply(spare, root, changes, |path, content| content.create(&spare.join(path), !is_new))?;
    if let Err(error) = exchange(root, spare) {
        return unless_full(error);
    }
    // The new folder is in place, and stays there if the rest fails.
    if !is_new {
        if apply(spare, root, changes, |path, _| fs::hard_link(root.join(path), spare.join(path))).is_ok() {
            _ = exchange(root, spare);
        }
        _ = root.parent().map(|parent| File::open(parent)?.sync_all());
    }
    Ok(true)
}

fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

/// Fails where there is no exchange, before a mirror is made in vain. Those are the slow file systems.
fn probe(spare: &Path) -> io::Result<()> {
    let [a, b] = ["a", "b"].map(|name| spare.join(name));
    [spare, &a, &b].into_iter().try_for_each(fs::create_dir)?;
    exchange(&a, &b).and_then(|()| fs::remove_dir_all(spare))
}

fn mirror(root: &Path, spare: &Path) -> io::Result<()> {
    let mut files = Vec::new();
    for (count, entry) in WalkDir::new(root).into_iter().enumerate() {
        let entry = entry?;
        let copy = spare.join(entry.path().strip_prefix(root).map_err(io::Error::other)?);
        if count > MAX_ENTRIES {
            return Err(ErrorKind::Unsupported.into());
        } else if entry.file_type().is_dir() {
            fs::create_dir(&copy)?;
            fs::set_permissions(
                &copy,
                Permissions::from_mode(entry.path().metadata()?.permissions().mode() | 0o700),
            )?;
        } else {
            files.push((entry.into_path(), copy));
        }
    }
    files.par_iter().try_for_each(|(file, copy)| fs::hard_link(file, copy))
}

/// Each file is made anew, so that hard links to the old one keep their content.
fn apply(
    spare: &Path,
    root: &Path,
    changes: &Changes,
    create: impl Fn(&Path, &Content) -> io::Result<()> + Sync,
) -> Result<(), FolderError> {
    for folder in changes.folders() {
        fs::create_dir_all(spare.join(folder)).map_err(at(&root.join(folder)))?;
    }
    changes.written.par_iter().try_for_each(|(path, content)| {
        remove_if_there(&spare.join(path)).and_then(|()| create(path, content)).map_err(at(&root.join(path)))
    })?;
    for path in changes.removals() {
        let copy = spare.join(path);
        if is_folder(&copy) {
            _ = fs::remove_dir(copy);
        } else {
            remove_if_there(&copy).map_err(at(&root.join(path)))?;
        }
    }
    Ok(())
}
