//! The output folder, which is built beside its place and then moved there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use recanon_ir::Diagnostic;
use recanon_os::{Changes, Content, FolderSwap};
use rustc_hash::FxHashSet;
use serde_json::{Map, Value};
use tempfile::TempDir;

use super::sources;

pub(super) const FILE_LIST: &str = "log_file_list.json";

pub(super) struct Destination {
    path: PathBuf,
    replaces: bool,
    /// Holds the new folder.
    scratch: TempDir,
}

impl Destination {
    pub(super) fn prepare(out: &Path, source: &Path, overwrite: bool) -> Result<Destination, Diagnostic> {
        let prepared = || {
            let replaces = out.symlink_metadata().is_ok();
            let path = if replaces { out.canonicalize() } else { std::path::absolute(out) }?;
            if replaces && let Some(reason) = refusal(&path, source, overwrite)? {
                return Err(io::Error::other(reason));
            }
            let parent = path.parent().unwrap_or(&path);
            fs::create_dir_all(parent)?;
            let scratch = TempDir::with_prefix_in(".recanon-trace-", parent)?;
            let destination = Destination { path, replaces, scratch };
            fs::create_dir(destination.staged()).map(|()| destination)
        };
        prepared().map_err(|error| Diagnostic::error(out, error))
    }

    pub(super) fn staged(&self) -> PathBuf {
        self.scratch.path().join("new")
    }

    pub(super) fn replaces(&self) -> bool {
        self.replaces
    }

    pub(super) fn commit(self) -> io::Result<()> {
        let new = self.staged();
        if !self.replaces {
            return fs::rename(new, &self.path);
        }
        let swap = FolderSwap::begin(&self.path, || {}).map_err(|error| error.cause)?;
        let (mut changes, listed) = (Changes::default(), listed(&self.path));
        // What a person has put there during the parse stays.
        for old in entries(&self.path)? {
            if is_only_output(std::slice::from_ref(&old), &listed)? {
                changes.remove_all(&self.path, Path::new(old.file_name().unwrap_or_default()));
            }
        }
        for entry in entries(&new)? {
            for file in if entry.is_dir() { entries(&entry)? } else { vec![entry] } {
                let path = file.strip_prefix(&new).map_err(io::Error::other)?.to_owned();
                changes.put(path, Content::Staged(file));
            }
        }
        swap.commit(&changes).map_err(|error| error.cause)
    }
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    Ok(sources::entries(folder)?.into_iter().filter(|entry| !recanon_os::is_scratch(entry)).collect())
}

/// Why what is at `path` must stay.
fn refusal(path: &Path, source: &Path, overwrite: bool) -> io::Result<Option<&'static str>> {
    if !path.is_dir() {
        return Ok(Some("this exists, and is not a folder"));
    }
    if !overwrite {
        return Ok(Some("this folder exists; pass --overwrite to replace it"));
    }
    let entries = entries(path)?;
    let holds_source = source.canonicalize().is_ok_and(|source| source.starts_with(path));
    Ok(if holds_source || entries.iter().any(|entry| sources::is_raw_log(entry)) {
        Some("this folder holds the source or other raw logs, so it is not replaced")
    } else if !entries.is_empty() && !path.join(FILE_LIST).is_file() {
        Some("this folder has no log_file_list.json: it is not the output of a parse, so it is not replaced")
    } else if !is_only_output(&entries, &listed(path))? {
        Some("this folder holds files that a parse did not write, so it is not replaced")
    } else {
        None
    })
}

/// The names of the files that an earlier parse says it wrote to `folder`.
fn listed(folder: &Path) -> FxHashSet<String> {
    let list = fs::read(folder.join(FILE_LIST)).ok().and_then(|text| serde_json::from_slice(&text).ok());
    let list: Map<String, Value> = list.unwrap_or_default();
    let files = list.values().flat_map(|rank| {
        rank["regular_files"].as_array().into_iter().flatten().chain([&rank["mapped_file"]])
    });
    files.filter_map(|file| Some(file.as_str()?.rsplit('/').next()?.into())).collect()
}

fn is_only_output(entries: &[PathBuf], listed: &FxHashSet<String>) -> io::Result<bool> {
    let is_parsed = |file: &PathBuf| {
        let name = sources::name(file);
        let is_empty = name.ends_with(".ndjson.gz") && file.metadata().is_ok_and(|found| found.len() == 0);
        (listed.contains(&*name) || is_empty) && !sources::is_raw_log(file)
    };
    for entry in entries {
        let is_output = match sources::name(entry) {
            name if name.starts_with("rank_") && entry.is_dir() => {
                self::entries(entry)?.iter().all(is_parsed)
            }
            name => name == FILE_LIST || name == ".DS_Store" || is_parsed(entry),
        };
        if !is_output {
            return Ok(false);
        }
    }
    Ok(true)
}
