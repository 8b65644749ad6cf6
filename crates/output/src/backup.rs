//! Numbered backups, named as `cp --backup=numbered` names them, so that no `*.py` or `*.cu` finds them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::stamp::digest;

/// Keeps the file at `path`, or that it links to, as `NAME.~N~`. It must then be replaced, not written to.
pub fn keep_backup(path: &Path) -> io::Result<PathBuf> {
    let path = if path.is_symlink() { path.canonicalize()? } else { path.into() };
    keep(&path, &digest(&File::open(&path)?)?)
}

/// Gives the file at `path`, which holds `content`, a second name. A backup that holds the same serves again.
pub(crate) fn keep(path: &Path, content: &blake3::Hash) -> io::Result<PathBuf> {
    let length = path.metadata()?.len();
    let mut number = 1;
    loop {
        let backup = path.with_added_extension(format!("~{number}~"));
        match backup.symlink_metadata() {
            Ok(found) if found.is_file() && found.len() == length && holds(&backup, content) => {
                return Ok(backup);
            }
            Ok(_) => number += 1,
            Err(_) => match fs::hard_link(path, &backup) {
                Ok(()) => return Ok(backup),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                // Some file systems have no links.
                Err(_) => return fs::rename(path, &backup).map(|()| backup),
            },
        }
    }
}

fn holds(path: &Path, content: &blake3::Hash) -> bool {
    File::open(path).and_then(|file| digest(&file)).is_ok_and(|found| found == *content)
}
