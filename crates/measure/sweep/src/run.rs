//! Where a sweep is saved, so that no earlier time is lost.
//!
//! A run over a finished sweep is saved beside it, as `NAME.unfinished`, until it is finished too. It then takes
//! the name, and the earlier sweep is kept as a backup unless it was made again in full.

use std::path::{Path, PathBuf};
use std::time::Instant;

use recanon_ir::Diagnostic;
use recanon_os::FileLock;
use serde_json::{Map, Value};

use crate::entry::Entry;
use crate::file::{self, Growing, unwritable};
use crate::outcome::{Outcome, Place};
use crate::pair::Pair;
use crate::read::{self, unfinished_path};
use crate::setup::{Machine, Setup};
use crate::sweep::Sweep;
use crate::{conditions, journal, merge, privacy};

/// A sweep that is being added to, and the right to write it to one path.
#[derive(Debug)]
pub struct Run {
    sweep: Sweep,
    path: PathBuf,
    /// Where the sweep is until it is finished.
    file: Growing,
    /// None for a pipe or a device, which gets the sweep once, at the end.
    lock: Option<FileLock>,
    /// The journal's lines for what is not saved yet. None if more than results has changed.
    news: Option<String>,
    /// The points of this run that have not ended.
    left: usize,
    /// When `sweep.seconds` was last right.
    clocked: Instant,
}

/// A sweep that is saved for the last time.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finished {
    /// What was written.
    pub sweep: Sweep,
    /// The path that was asked for, unless that keeps a finished sweep and this one is not.
    pub path: PathBuf,
    /// Where the sweeps are that had to make way.
    pub kept: Vec<PathBuf>,
    /// For each part of a merge, how many earlier times it replaced.
    pub replaced: Vec<usize>,
}

impl Run {
    /// Begins to measure the points that `sweep` has selected. If it `resumes`, it takes on the latest run's results.
    ///
    /// # Errors
    /// If another process is writing there, if the file is no sweep, if it is to be resumed under other conditions, or
    /// if it is unfinished and is not.
    pub fn begin(path: &Path, sweep: Sweep, resumes: bool) -> Result<Run, Diagnostic> {
        let mut run = Run::new(path, lock(path)?, sweep);
        if run.lock.is_some() {
            run.meet_earlier(resumes)?;
        }
        run.left = run.to_measure().len();
        Ok(run)
    }

    fn new(path: &Path, lock: Option<FileLock>, sweep: Sweep) -> Run {
        let file = Growing::new(path.into());
        Run { sweep, path: path.into(), file, lock, news: None, left: 0, clocked: Instant::now() }
    }

    fn meet_earlier(&mut self, resumes: bool) -> Result<(), Diagnostic> {
        let aside = unfinished_path(&self.path);
        let file_aside = Growing::new(aside.clone());
        let (earlier, mut interrupted) = (existing(&self.path)?, existing(&aside)?);
        let is_void = |it: &mut Sweep| {
            it.counts().measured == 0 && !(resumes && conditions::check(&self.sweep.setup, &it.setup).is_ok())
        };
        if interrupted.take_if(is_void).is_some() {
            file::remove(&aside)?;
        }
        let is_aside = interrupted.is_some();
        let path = if is_aside { aside.clone() } else { self.path.clone() };
        match interrupted.or(earlier) {
            Some(latest) if resumes => {
                merge::join(&mut self.sweep, latest).map_err(|cause| Diagnostic::error(&path, cause))?;
                if is_aside {
                    self.file = file_aside;
                }
            }
            Some(latest) if latest.is_complete() && !is_aside => {
                // From now on `--resume` means this run, even if it is killed before a point ends.
                self.file = file_aside;
                self.save()?;
            }
            Some(latest) if latest.counts().measured > 0 => return Err(unfinished(&path)),
            _ => {}
        }
        Ok(())
    }

    /// Joins the sweeps at `parts` into one at `path`. They must have been measured alike, and as far as `stated` says.
    pub fn merge(parts: &[PathBuf], stated: &Setup, path: &Path) -> Result<Finished, Diagnostic> {
        let lock = lock(path)?;
        let first = parts.first().ok_or_else(|| Diagnostic::error(path, "there is nothing to merge"))?;
        let mut sweep = part(first)?;
        conditions::check_stated(&privacy::setup(stated.clone()), &sweep.setup)
            .map_err(|cause| Diagnostic::error(first, cause))?;
        let mut replaced = vec![0];
        for path in &parts[1..] {
            let other = part(path)?;
            let apart = sweep.counts().measured + other.counts().measured;
            merge::join(&mut sweep, other).map_err(|cause| Diagnostic::error(path, cause))?;
            replaced.push(apart - sweep.counts().measured);
        }
        sweep.selections.own_all();
        sweep.setup.complete = Some(!sweep.is_cut_short && sweep.selections.has_all(&sweep.ended()));

        let mut run = Run::new(path, lock, sweep);
        let target = path.canonicalize().ok();
        let is_a_part = parts.iter().any(|part| part.canonicalize().ok() == target);
        let earlier = if is_a_part { None } else { existing(path)? };
        match earlier {
            Some(earlier) if earlier.is_complete() => run.file = Growing::new(unfinished_path(path)),
            Some(earlier) if earlier.counts().measured > 0 && !merge::remakes(&run.sweep, &earlier) => {
                return Err(unfinished(path));
            }
            _ => {}
        }
        Ok(Finished { replaced, ..run.close()? })
    }

    /// The positions, among the selected points, of those that this run's shard has no time for.
    pub fn to_measure(&self) -> Vec<usize> {
        let untimed = self.sweep.own().filter(|(_, place)| self.sweep.timing(&place.name()).is_none());
        untimed.map(|(position, _)| position).collect()
    }

    /// Notes what became of points that are equal, of which the first was measured.
    pub fn record(&mut self, places: &[&Place], outcome: &Outcome) {
        self.record_paired(places, outcome, None);
    }

    /// The same, with what `ab` adds.
    pub fn record_paired(&mut self, places: &[&Place], outcome: &Outcome, pair: Option<&Pair>) {
        self.clock();
        for (position, place) in places.iter().enumerate() {
            let (same_as, verify) =
                ((position > 0).then_some(places[0]), self.sweep.setup.verify == Some(true));
            let entry = privacy::entry(Entry::of_outcome(place, outcome, same_as, verify, pair));
            self.news.iter_mut().for_each(|news| *news += &journal::line(&entry, self.sweep.seconds));
            self.sweep.put(entry);
        }
        self.left = self.left.saturating_sub(places.len());
    }

    /// Notes a machine that has measured something. It has a `name`, and any other facts.
    pub fn add_machine(&mut self, facts: Map<String, Value>) {
        if Machine::of(&facts.into()).is_some_and(|it| self.sweep.add_machine(privacy::machine(it))) {
            self.news = None;
        }
    }

    /// Saves what has been recorded.
    pub fn save(&mut self) -> Result<(), Diagnostic> {
        let news = self.news.take();
        if self.lock.is_some() {
            self.file.save(&self.sweep, news.as_deref())?;
            self.news = Some(String::new());
        }
        Ok(())
    }

    /// Ends a run that could not go on. One that has no result leaves nothing.
    pub fn abandon(self) {
        if self.file.path != self.path && self.sweep.entries.is_empty() {
            _ = file::remove(&self.file.path);
        }
    }

    /// Ends the run. If all its points have ended, it is complete unless it lacks some that were not left to other shards.
    pub fn finish(mut self) -> Result<Finished, Diagnostic> {
        let sweep = &mut self.sweep;
        if self.left == 0 {
            if sweep.chosen.1.is_none() {
                sweep.selections.own_all();
            }
            sweep.setup.complete = Some(sweep.selections.has_own(&sweep.ended()));
        }
        self.clock();
        self.close()
    }

    /// The sweep takes on the notes of an earlier one that it replaces.
    fn close(mut self) -> Result<Finished, Diagnostic> {
        // A file that this run has not written is read below, and kept if need be.
        let check = || if self.file.is_written() { self.file.check_unchanged() } else { Ok(()) };
        check()?;
        let is_complete = self.sweep.is_complete();
        let path = if is_complete { &self.path } else { &self.file.path };
        let aside = unfinished_path(&self.path);
        let outdated = (is_complete && self.lock.is_some() && aside.is_file()).then_some(&aside);
        let mut kept = Vec::new();
        let others = [path].into_iter().chain(outdated);
        for old in others.filter(|&old| !(self.file.is_written() && *old == self.file.path)) {
            match existing(old) {
                Ok(None) => {}
                Ok(Some(earlier)) if merge::remakes(&self.sweep, &earlier) => {
                    merge::take_notes(&mut self.sweep, earlier);
                }
                earlier => kept.push(keep_backup(old, earlier.ok().flatten())?),
            }
        }
        file::write_whole(path, &self.sweep, check)?;
        if let Some(aside) = outdated.filter(|aside| aside.exists()) {
            file::remove(aside)?;
        }
        Ok(Finished { path: path.clone(), sweep: self.sweep, kept, replaced: Vec::new() })
    }

    fn clock(&mut self) {
        self.sweep.seconds += std::mem::replace(&mut self.clocked, Instant::now()).elapsed().as_secs_f64();
    }
}

fn lock(path: &Path) -> Result<Option<FileLock>, Diagnostic> {
    match path.metadata() {
        Ok(found) if found.is_dir() => Err(unwritable(path, "it is a folder")),
        Ok(found) if !found.is_file() => Ok(None),
        _ => {
            let target = path.canonicalize().or_else(|_| std::path::absolute(path));
            let lock = target.and_then(|it| FileLock::on(&it)).map_err(|error| unwritable(path, error))?;
            let taken = || Diagnostic::error(path, "another `bench` is writing it; give each its own -o");
            lock.map(Some).ok_or_else(taken)
        }
    }
}

/// An empty file holds nothing to lose.
fn existing(path: &Path) -> Result<Option<Sweep>, Diagnostic> {
    if !path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
        return Ok(None);
    }
    read::own(path).map(Some).map_err(|mut refusal| {
        refusal.message += "; it is left as it is, so name another file with -o";
        refusal
    })
}

/// A part whose latest run is unfinished holds the times of the run before.
fn part(path: &Path) -> Result<Sweep, Diagnostic> {
    let later = unfinished_path(path);
    if later.exists() {
        let advice = format!("go on with --resume, or remove {}", later.display());
        return Err(Diagnostic::error(path, format!("a later run is unfinished; {advice}")));
    }
    read::own(path)
}

/// A journal would not follow its file, so it is written into it first.
fn keep_backup(path: &Path, content: Option<Sweep>) -> Result<PathBuf, Diagnostic> {
    if let Some(sweep) = content.filter(|it| !it.is_complete() && journal::path_of(path).exists()) {
        file::write_whole(path, &sweep, || Ok(()))?;
    }
    recanon_output::keep_backup(path).map_err(|error| unwritable(path, error))
}

fn unfinished(path: &Path) -> Diagnostic {
    Diagnostic::error(path, "holds an unfinished sweep; go on with --resume, or remove it")
}
