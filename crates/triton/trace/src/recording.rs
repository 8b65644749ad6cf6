//! The compilations and launches of a raw or parsed trace.

use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::event::{read_object, stack_of};
use crate::json::Json;
use crate::log::Log;
use crate::{Compilation, Launch, TraceError, autotuning};

/// What a trace recorded.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Recording {
    /// The files that were read, in order.
    pub files: Vec<PathBuf>,
    /// In the order of the files.
    pub launches: Vec<Launch>,
    /// What could not be read.
    pub diagnostics: Vec<Diagnostic>,
    compilations: Vec<Compilation>,
    by_hash: FxHashMap<String, usize>,
    /// None for a name that several compilations have.
    by_name: FxHashMap<String, Option<usize>>,
    /// The `compilation_metadata` of the first launch of each hash.
    launched_as: FxHashMap<String, Value>,
}

impl Recording {
    /// Reads one file, or the traces in a folder and in its `rank_N` folders.
    pub fn read(path: &Path) -> Result<Recording, TraceError> {
        let mut recording = Recording::default();
        let mut counts = FxHashMap::<String, usize>::default();
        for (file, path) in files(path)?.into_iter().enumerate() {
            for (index, record) in Log::open(&path)?.enumerate() {
                let event = record.and_then(|record| {
                    let line = record.line;
                    let skipped =
                        |error| format!("line {line} is not a JSON object, and was skipped: {error}");
                    read_object(&record.bytes, &["source_mappings", "stack"])
                        .map(|event| (event, record.bytes))
                        .map_err(|error| Diagnostic::warning(&path, skipped(error)))
                });
                match event {
                    Ok((event, bytes)) if event["event_type"] == "launch" => {
                        let mut launch = Launch::from_event(&event);
                        let count = counts.entry(launch.name.clone()).or_default();
                        (launch.id, launch.file, launch.record) = (*count, file, index);
                        *count += 1;
                        launch.is_trial = stack_of(&bytes).is_some_and(|it| autotuning::is_trial(it.items()));
                        if let Some(hash) = &launch.hash {
                            let metadata = || event["compilation_metadata"].clone();
                            recording.launched_as.entry(hash.clone()).or_insert_with(metadata);
                        }
                        recording.launches.push(launch);
                    }
                    Ok((event, _)) if event["event_type"] == "compilation" && event["is_fake"] != true => {
                        recording.add(event)
                    }
                    Ok(_) => {}
                    Err(diagnostic) => recording.diagnostics.push(diagnostic),
                }
            }
            recording.files.push(path);
        }
        if recording.launches.is_empty() && recording.compilations.is_empty() {
            return Err(TraceError::no_trace(path, &recording.diagnostics));
        }
        Ok(recording)
    }

    /// The first compilation of each hash, in order.
    pub fn compilations(&self) -> &[Compilation] {
        &self.compilations
    }

    /// The compilation with the launch's hash or, if it has no hash, the only one of its name.
    pub fn compilation_of(&self, launch: &Launch) -> Option<&Compilation> {
        let index = match &launch.hash {
            Some(hash) => *self.by_hash.get(hash)?,
            None => (*self.by_name.get(&launch.name)?)?,
        };
        self.compilations.get(index)
    }

    /// The options of a launch, which it may record even where its compilation is missing.
    pub fn metadata_of(&self, launch: &Launch) -> Option<&Value> {
        let own = launch.hash.as_ref().and_then(|hash| self.launched_as.get(hash));
        own.or_else(|| Some(self.compilation_of(launch)?.metadata()))
    }

    /// The whole event of a launch, which is read again from its file.
    pub fn event_of(&self, launch: &Launch) -> Result<Value, TraceError> {
        let path = self.files.get(launch.file).map_or(Path::new(""), |path| path);
        let record = Log::open(path)?.nth(launch.record).and_then(Result::ok);
        let event = record.and_then(|record| read_object(&record.bytes, &[]).ok());
        Ok(event.ok_or_else(|| Diagnostic::error(path, "the file cannot be read a second time"))?)
    }

    fn add(&mut self, event: Value) {
        let index = self.compilations.len();
        if let Some(new) = Compilation::from_event(event).filter(|new| !self.by_hash.contains_key(new.hash()))
        {
            self.by_hash.insert(new.hash().into(), index);
            self.by_name.entry(new.name().into()).and_modify(|only| *only = None).or_insert(Some(index));
            self.compilations.push(new);
        }
    }
}

const ENDINGS: [&str; 3] = [".ndjson", ".ndjson.gz", ".ndjson.zst"];

fn files(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(|error| Diagnostic::error(path, error))?;
    entries.sort();
    let mut found = Vec::new();
    for entry in entries {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("rank_") && entry.is_dir() && !entry.is_symlink() {
            found.extend(files(&entry)?);
        } else if ENDINGS.iter().any(|ending| name.ends_with(ending)) && entry.is_file() {
            found.push(entry);
        }
    }
    // Parsed files beside their raw logs would count each launch twice.
    let is_raw = |file: &PathBuf| crate::parse::is_raw_log(file);
    if found.iter().any(is_raw) {
        found.retain(is_raw);
    }
    Ok(found)
}
