//! The commit for where folders cannot be exchanged, as on NFS: every file that changes becomes a link through
//! one switch, and the switch is turned by one rename.
//!
//! ```text
//! a/file                   -> ../.recanon-commit/now/7
//! .recanon-commit/now      -> old, and then new
//! .recanon-commit/old/7    -> ../../a/.recanon-old-7
//! .recanon-commit/new/7    -> ../../a/.recanon-new-7
//! ```
//!
//! So any program that opens the files finds all the old or all the new, wherever the writer stops. A file that one
//! side lacks is a dangling link there. In the end, or by the next writer, the links are made plain files again.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Changes;
use super::changes::{is_below, is_folder, link_or_copy, remove_if_there};
use crate::error::{FolderError, at};

const JOURNAL: &str = ".recanon-commit";
const SWITCH: &str = "now";
const LIST: &str = "list";
const OLD: &str = "old";
const NEW: &str = "new";
/// What is about to be renamed into place.
const NEXT: &str = "next";

/// What each path of the list begins with.
const FILE: u8 = b'f';
const ADDED_FOLDER: u8 = b'+';
const REMOVED_FOLDER: u8 = b'-';

/// Which files the folder shows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Unswitched,
    Old,
    New,
    /// The file system has no links, so the new files are arriving one by one.
    NewWithoutLinks,
}

pub(super) fn side(root: &Path) -> Side {
    let switch = root.join(JOURNAL).join(SWITCH);
    match switch.read_link() {
        Ok(target) if target == Path::new(NEW) => Side::New,
        Ok(_) => Side::Old,
        Err(_) if switch.is_file() => Side::NewWithoutLinks,
        Err(_) => Side::Unswitched,
    }
}

pub(super) fn is_switched(file: &Path) -> bool {
    let switch = || Path::new(JOURNAL).join(SWITCH);
    file.read_link().is_ok_and(|target| target.parent().is_some_and(|folder| folder.ends_with(switch())))
}

pub(super) fn commit(root: &Path, changes: &Changes) -> Result<(), FolderError> {
    let turned = turn(root, changes);
    // The folder is whole even if this fails, and the next writer tries again.
    let settled = settle(root);
    if side(root) == Side::NewWithoutLinks { settled.map_err(at(root)) } else { turned }
}

fn turn(root: &Path, changes: &Changes) -> Result<(), FolderError> {
    let journal = root.join(JOURNAL);
    let (removed_folders, removed): (Vec<_>, Vec<_>) = changes
        .removals()
        .filter(|path| root.join(path).symlink_metadata().is_ok())
        .partition(|path| is_folder(&root.join(path)));
    let files: Vec<&PathBuf> = changes.written.keys().chain(removed).collect();
    let added_folders = Vec::from_iter(changes.folders().into_iter().filter(|it| !root.join(it).exists()));

    let list = (files.iter().map(|path| (FILE, path.as_path())))
        .chain(added_folders.iter().rev().map(|&path| (ADDED_FOLDER, path)))
        .chain(removed_folders.iter().map(|path| (REMOVED_FOLDER, path.as_path())));
    let list = list.flat_map(|(kind, path)| [&[kind], path.as_os_str().as_bytes(), &[0]].concat());
    begin(&journal, list.collect()).map_err(at(root))?;
    let has_links = symlink(OLD, journal.join(SWITCH)).is_ok();

    for folder in added_folders.iter().map(|folder| root.join(folder)) {
        fs::create_dir(&folder).map_err(at(&folder))?;
    }
    files.par_iter().enumerate().try_for_each(|(number, &path)| {
        let file = root.join(path);
        let new = changes.written.get(path).map_or(Ok(()), |it| it.create(&beside(&file, NEW, number), true));
        new.and_then(|()| if has_links { switch(&journal, &file, number) } else { Ok(()) }).map_err(at(&file))
    })?;
    let next = journal.join(NEXT);
    if has_links { symlink(NEW, &next) } else { fs::write(&next, "") }
        .and_then(|()| fs::rename(next, journal.join(SWITCH)))
        .map_err(at(root))?;
    _ = File::open(journal).and_then(|journal| journal.sync_all());
    Ok(())
}

fn begin(journal: &Path, list: Vec<u8>) -> io::Result<()> {
    [journal.into(), journal.join(OLD), journal.join(NEW)].into_iter().try_for_each(fs::create_dir)?;
    crate::write_file(&journal.join(LIST), list)?;
    File::open(journal.join(LIST))?.sync_all()
}

/// Both versions stay in the file's folder, so they are on its device, and a script still finds its neighbours.
fn beside(file: &Path, side: &str, number: usize) -> PathBuf {
    file.with_file_name(format!(".recanon-{side}-{number}"))
}

/// Makes `file` a link through the switch, which changes nothing for its readers.
fn switch(journal: &Path, file: &Path, number: usize) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file).canonicalize()?;
    let file = folder.join(file.file_name().unwrap_or_default());
    if file.symlink_metadata().is_ok() {
        link_or_copy(&file, &beside(&file, OLD, number))?;
    }
    for side in [OLD, NEW] {
        let links = journal.join(side);
        symlink(relative(&links, &beside(&file, side, number)), links.join(number.to_string()))?;
    }
    let next = beside(&file, NEXT, number);
    symlink(relative(&folder, &journal.join(SWITCH).join(number.to_string())), &next)?;
    fs::rename(next, file)
}

/// The way from `folder` to `target`. It holds on a host that mounts both somewhere else.
fn relative(folder: &Path, target: &Path) -> PathBuf {
    let shared = folder.iter().zip(target).take_while(|(a, b)| a == b).count();
    folder.iter().skip(shared).map(|_| OsStr::new("..")).chain(target.iter().skip(shared)).collect()
}

/// Makes plain files of the side that the folder shows, and removes the journal. It can be killed and run again.
pub(super) fn settle(root: &Path) -> io::Result<()> {
    let (journal, side) = (root.join(JOURNAL), side(root));
    let list = match fs::read(journal.join(LIST)) {
        Err(error) if error.kind() == ErrorKind::NotFound && !journal.exists() => return Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        other => other?,
    };
    let listed = |wanted: u8| -> Vec<PathBuf> {
        let paths = list.split(|&byte| byte == 0).filter_map(|entry| entry.strip_prefix(&[wanted]));
        let paths = paths.map(|path| Path::new(OsStr::from_bytes(path)));
        paths.filter(|path| is_below(path)).map(|path| root.join(path)).collect()
    };
    let (files, is_new) = (listed(FILE), matches!(side, Side::New | Side::NewWithoutLinks));
    files.par_iter().enumerate().try_for_each(|(number, file)| {
        // A file that is no longer our link was settled already, or saved by a person since.
        if side != Side::NewWithoutLinks && !is_switched(file) {
            return Ok(());
        }
        let (kept, next) = (beside(file, if is_new { NEW } else { OLD }, number), beside(file, NEXT, number));
        if kept.symlink_metadata().is_err() {
            return remove_if_there(file);
        }
        remove_if_there(&next).and_then(|()| link_or_copy(&kept, &next)).and_then(|()| fs::rename(next, file))
    })?;
    remove_if_there(&journal.join(SWITCH))?;
    files.par_iter().enumerate().try_for_each(|(number, file)| {
        [OLD, NEW, NEXT].iter().try_for_each(|side| remove_if_there(&beside(file, side, number)))
    })?;
    // Whichever side won, the folders that only the other has are now empty.
    for folder in listed(ADDED_FOLDER).into_iter().chain(listed(REMOVED_FOLDER)) {
        _ = fs::remove_dir(folder);
    }
    fs::remove_dir_all(journal)
}
