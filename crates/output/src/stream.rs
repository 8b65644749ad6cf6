//! Paths that are written through: pipes, devices, and files that the shell has opened for us.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub(crate) fn is_stream(path: &Path) -> bool {
    let is_descriptor = || {
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        folder.is_some_and(|folder| folder.starts_with("/proc")) || standard_stream(path).is_some()
    };
    path.metadata().is_ok_and(|found| !found.is_dir() && (!found.is_file() || is_descriptor()))
}

/// Nothing is truncated: `-o /dev/stdout >> log` adds to the log.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    standard_stream(path).map_or_else(|| File::options().append(true).open(path), Ok)
}

/// Opened anew, it would have a position of its own, and what is printed later would land on top of it.
fn standard_stream(path: &Path) -> Option<File> {
    let wanted = path.metadata().ok()?;
    let streams = [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    let is_wanted =
        |file: &File| file.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (wanted.dev(), wanted.ino()));
    streams.into_iter().flatten().map(File::from).find(is_wanted)
}
