//! The results that ended since a sweep was last written whole, one line of JSON each, in `NAME.journal`.
//!
//! The first line has the sweep's timestamp, so that a journal which was left behind is not taken for another's.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use recanon_ir::{Diagnostic, json};
use serde_json::{Value, json};

use crate::entry::Entry;
use crate::sweep::Sweep;

/// The file that `path` leads to, with one more extension.
pub(crate) fn beside(path: &Path, extension: &str) -> PathBuf {
    let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
    target.as_deref().unwrap_or(path).with_added_extension(extension)
}

pub(crate) fn path_of(sweep: &Path) -> PathBuf {
    beside(sweep, "journal")
}

fn heading(sweep: &Sweep) -> String {
    json!({"journal_of": sweep.setup.timestamp}).to_string()
}

pub(crate) fn line(entry: &Entry, seconds: f64) -> String {
    let kind = if entry.result.is_ok() { "result" } else { "failure" };
    json::to_line(&json!({"file": entry.file, "label": entry.label, kind: entry.saved, "elapsed_s": seconds}))
        + "\n"
}

pub(crate) fn append(path: &Path, sweep: &Sweep, lines: &str) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(path_of(path))?;
    let heading = if file.metadata()?.len() == 0 { heading(sweep) + "\n" } else { String::new() };
    file.write_all((heading + lines).as_bytes())
}

/// Whether there is a file in the journal's place that is none.
pub(crate) fn is_foreign(path: &Path) -> bool {
    let mut start = [0; 14];
    let read = File::open(path_of(path)).and_then(|mut file| io::Read::read(&mut file, &mut start));
    read.is_ok_and(|length| !br#"{"journal_of":"#.starts_with(&start[..length]))
}

pub(crate) fn remove(path: &Path) -> io::Result<()> {
    if is_foreign(path) {
        return Ok(());
    }
    fs::remove_file(path_of(path))
        .or_else(|it| if it.kind() == ErrorKind::NotFound { Ok(()) } else { Err(it) })
}

/// Adds the journal's results to `sweep`, which was read from `path`.
pub(crate) fn replay(path: &Path, sweep: &mut Sweep) -> Result<(), Diagnostic> {
    if sweep.setup.complete != Some(false) || is_foreign(path) {
        return Ok(());
    }
    let path = path_of(path);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        read => read.map_err(|error| Diagnostic::error(&path, error))?,
    };
    // A kill may have cut the last line short.
    let text = String::from_utf8_lossy(&bytes);
    let mut lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(str::trim_end);
    if lines.next() != Some(&heading(sweep)) {
        return Ok(());
    }
    for (line, number) in lines.zip(2..) {
        let damaged = || Diagnostic::error(&path, format!("line {number} is no result"));
        let line: Value = json::from_str(line).map_err(|_| damaged())?;
        sweep.put(entry_of(&line).ok_or_else(damaged)?);
        sweep.seconds = sweep.seconds.max(line["elapsed_s"].as_f64().unwrap_or(0.0));
    }
    Ok(())
}

fn entry_of(line: &Value) -> Option<Entry> {
    let (file, label) = (line["file"].as_str()?, line["label"].as_str()?);
    match line.get("failure") {
        Some(failure) => Some(Entry::of_failure(file, Some(label), failure.clone())),
        None => Entry::of_result(file, label, line["result"].clone(), true),
    }
}
