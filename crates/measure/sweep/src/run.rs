//! Where a sweep is saved, so that no earlier time is lost.
//!
//! A run over a finished sweep is saved beside it, as `NAME.unfinished`, until it is finished too. It then takes
//! the name, and the earlier sweep is kept as a backup unless it was made again in full.

use std::fs;
use std::path::{Path, PathBuf};

use recanon_scan::unfinished_path;

use super::lock::Lock;
use super::{Sweep, conditions};
use crate::Error;

/// The right to write one sweep to one path.
#[derive(Debug)]
pub struct SweepFile {
    path: PathBuf,
    /// Where the sweep is until it is finished, if not at `path`.
    aside: Option<PathBuf>,
    /// None for a pipe or a device, which gets the sweep once, at the end.
    lock: Option<Lock>,
    /// What we last saved.
    saved: Option<String>,
}

/// Where a sweep ended up.
#[derive(Debug)]
#[non_exhaustive]
pub struct Saved {
    /// The path that was asked for, unless that keeps a finished sweep and this one is not.
    pub path: PathBuf,
    /// Where the sweeps are that had to make way.
    pub kept: Vec<PathBuf>,
}

impl SweepFile {
    /// # Errors
    /// If another process is writing a sweep there, or nobody can.
    pub fn lock(path: &Path) -> Result<SweepFile, Error> {
        let lock = match path.metadata() {
            Ok(found) if found.is_dir() => return Err(unwritable(path, "it is a folder")),
            Ok(found) if !found.is_file() => None,
            _ => {
                let target = path.canonicalize().or_else(|_| std::path::absolute(path));
                let lock = target.and_then(|it| Lock::on(&it)).map_err(|error| unwritable(path, error))?;
                Some(lock.ok_or_else(|| about(path, "another `bench` is writing it; give each its own -o"))?)
            }
        };
        Ok(SweepFile { path: path.into(), aside: None, lock, saved: None })
    }

    /// Begins a run. If it `resumes`, `sweep` takes on the results of the latest one.
    ///
    /// # Errors
    /// If the file is no sweep, if it is to be resumed under other conditions, or if it is unfinished and is not.
    pub fn begin_run(&mut self, sweep: &mut Sweep, resumes: bool) -> Result<(), Error> {
        if self.lock.is_none() {
            return Ok(());
        }
        let aside = unfinished_path(&self.path);
        let (earlier, mut interrupted) = (existing(&self.path)?, existing(&aside)?);
        let is_void = |it: &mut Sweep| {
            it.counts()[0] == 0 && !(resumes && conditions::check(&sweep.metadata, &it.metadata).is_ok())
        };
        if interrupted.take_if(is_void).is_some() {
            fs::remove_file(&aside)?;
        }
        let is_aside = interrupted.is_some();
        let path = if is_aside { &aside } else { &self.path };
        match interrupted.or(earlier) {
            Some(latest) if resumes => {
                sweep.merge(latest).map_err(|error| about(path, error))?;
                self.aside = is_aside.then_some(aside);
            }
            Some(latest) if latest.is_complete() && !is_aside => {
                // From now on `--resume` means this run, even if it is killed before a point ends.
                self.aside = Some(aside);
                self.save(sweep, 0.0)?;
            }
            Some(latest) if latest.counts()[0] > 0 => return Err(unfinished(path)),
            _ => {}
        }
        Ok(())
    }

    /// Prepares to write `sweep`, which was joined from `parts`.
    ///
    /// # Errors
    /// If the file is no sweep, or an unfinished one with other times.
    pub fn begin_merge(&mut self, sweep: &Sweep, parts: &[PathBuf]) -> Result<(), Error> {
        let Some(earlier) = existing(&self.path)? else { return Ok(()) };
        let target = self.path.canonicalize().ok();
        if parts.iter().any(|part| part.canonicalize().ok() == target) {
            return Ok(());
        }
        if !earlier.is_complete() && earlier.counts()[0] > 0 && !sweep.remakes(&earlier) {
            return Err(unfinished(&self.path));
        }
        self.aside = earlier.is_complete().then(|| unfinished_path(&self.path));
        Ok(())
    }

    /// Saves the run so far, after `seconds` of measuring.
    pub fn save(&mut self, sweep: &Sweep, seconds: f64) -> Result<(), Error> {
        if self.lock.is_some() {
            self.check_unchanged()?;
            self.saved = Some(write(self.current(), sweep, seconds)?);
        }
        Ok(())
    }

    /// Ends a run that could not go on. One that has no result leaves nothing.
    pub fn abandon(self, sweep: &Sweep) {
        if let Some(aside) = self.aside.as_ref().filter(|_| sweep.entries.is_empty()) {
            _ = fs::remove_file(aside);
        }
    }

    /// Saves the sweep for the last time. It takes on the notes of an earlier one that it replaces.
    pub fn finish(self, sweep: &mut Sweep, seconds: f64) -> Result<Saved, Error> {
        self.check_unchanged()?;
        let path = if sweep.is_complete() { &self.path } else { self.current() };
        let aside = unfinished_path(&self.path);
        let outdated = (sweep.is_complete() && self.lock.is_some() && aside.is_file()).then_some(&*aside);
        let mut kept = Vec::new();
        for old in [path].into_iter().chain(outdated) {
            match existing(old) {
                Ok(None) => {}
                Ok(Some(_)) if self.saved.is_some() && old == self.current() => {}
                Ok(Some(earlier)) if sweep.remakes(&earlier) => sweep.take_notes(earlier),
                _ => kept.push(recanon_output::keep_backup(old).map_err(|error| unwritable(old, error))?),
            }
        }
        write(path, sweep, seconds)?;
        if let Some(aside) = outdated.filter(|aside| aside.exists()) {
            fs::remove_file(aside)?;
        }
        Ok(Saved { path: path.into(), kept })
    }

    fn current(&self) -> &Path {
        self.aside.as_ref().unwrap_or(&self.path)
    }

    /// A lock does not reach every machine that shares a folder.
    fn check_unchanged(&self) -> Result<(), Error> {
        let Some(saved) = &self.saved else { return Ok(()) };
        if fs::read(self.current()).is_ok_and(|found| found != saved.as_bytes()) {
            return Err(about(self.current(), "another program changed it during this run"));
        }
        Ok(())
    }
}

/// An empty file holds nothing to lose.
fn existing(path: &Path) -> Result<Option<Sweep>, Error> {
    if !path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
        return Ok(None);
    }
    let refusal = |error| Error::Sweep(format!("{error}; it is left as it is, so name another file with -o"));
    Sweep::read(path).map(Some).map_err(refusal)
}

fn write(path: &Path, sweep: &Sweep, seconds: f64) -> Result<String, Error> {
    let text = recanon_ir::json::to_pretty(&sweep.to_json(seconds));
    let is_stream = path.metadata().is_ok_and(|found| !found.is_file());
    let written = if is_stream { fs::write(path, &text) } else { recanon_os::write_file(path, &text) };
    written.map(|()| text).map_err(|error| unwritable(path, error))
}

pub(super) fn about(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Sweep(format!("{}: {cause}", path.display()))
}

fn unfinished(path: &Path) -> Error {
    about(path, "holds an unfinished sweep; go on with --resume, or remove it")
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Sweep(format!("could not write {}: {cause}", path.display()))
}
