//! The usual commit: build the new corpus beside the old, from hard links, and exchange the two in one step.
//!
//! The old folder is then brought up to date and exchanged back. The path shows a whole corpus throughout,
//! and shells and editors that are inside it keep a folder that exists.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use walkdir::WalkDir;

use super::{Before, Changes, remove_pattern, replace};
use crate::{EmitError, Lock};

/// A folder with more entries than this holds far more than a corpus, and is not worth mirroring.
const MAX_ENTRIES: usize = 500_000;

fn spare_of(root: &Path) -> Option<PathBuf> {
    Some(root.with_file_name(format!(".{}.recanon-swap", root.file_name()?.to_string_lossy())))
}

pub(super) fn clear(root: &Path) {
    _ = spare_of(root).map(fs::remove_dir_all);
}

/// Gives false, with nothing changed, where this cannot work: a mount point, a parent that cannot be written,
/// a linked folder, or a file system without hard links or exchange.
pub(super) fn commit(root: &Path, changes: &Changes, before: Before) -> Result<bool, EmitError> {
    let removed = changes.removed.iter().map(|name| Path::new("canonical").join(name));
    let mut touched = changes.folders().into_iter().map(PathBuf::from).chain(removed);
    let through_link = touched.any(|folder| folder.ancestors().any(|above| root.join(above).is_symlink()));
    let Some(spare) = spare_of(root).filter(|_| !through_link) else { return Ok(false) };
    let committed = commit_through(&spare, root, changes, before);
    clear(root);
    committed
}

fn commit_through(spare: &Path, root: &Path, changes: &Changes, before: Before) -> Result<bool, EmitError> {
    let unless_full = |error: io::Error| match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Err(EmitError::io(root)(error)),
        _ => Ok(false),
    };
    // Whoever opens the path after the exchange must find it locked too.
    let _lock = match mirror(root, spare).and_then(|()| Lock::acquire(spare, true, &mut None::<fn()>)) {
        Ok(lock) => lock,
        Err(error) => return unless_full(error),
    };
    changes.write_files(spare, root, before == Before::Corpus)?;
    changes.removed.iter().for_each(|name| remove_pattern(spare, name));
    if let Err(error) = exchange(root, spare) {
        return unless_full(error);
    }
    // The new corpus is in place, and stays there if the rest fails.
    if before != Before::Absent {
        _ = catch_up(spare, root, changes).and_then(|()| exchange(root, spare));
        _ = root.parent().map(|parent| File::open(parent)?.sync_all());
    }
    Ok(true)
}

fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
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

fn catch_up(old: &Path, new: &Path, changes: &Changes) -> io::Result<()> {
    changes.folders().into_iter().try_for_each(|folder| fs::create_dir_all(old.join(folder)))?;
    changes
        .files
        .keys()
        .try_for_each(|path| replace(&old.join(path), |link| fs::hard_link(new.join(path), link)))?;
    changes.removed.iter().for_each(|name| remove_pattern(old, name));
    Ok(())
}
