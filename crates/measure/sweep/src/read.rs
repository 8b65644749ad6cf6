//! From a file to a sweep.

use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;
use serde_json::Value;

use crate::entry::{Entry, LABEL_MARK};
use crate::selections::Selections;
use crate::setup::{FORMAT_VERSION, Setup, TOOL};
use crate::sweep::Sweep;
use crate::values::{count, members};
use crate::{journal, oracles, privacy};

/// Where a run is kept until it is finished, if there is a finished sweep at `path`.
pub(crate) fn unfinished_path(path: &Path) -> PathBuf {
    journal::beside(path, "unfinished")
}

impl Sweep {
    /// Reads the file at `path`, of either tool. It must hold a time or a failure.
    pub fn read(path: &Path) -> Result<Sweep, Diagnostic> {
        let file = recanon_scan::read_json(path)?;
        let sweep = parse(path, &file)?;
        if !sweep.entries.is_empty() {
            return Ok(sweep);
        }
        if count(&file["_metadata"]["schema_version"]).is_some() {
            let unusable = sweep.diagnostics.into_iter().next();
            return Err(unusable.unwrap_or_else(|| Diagnostic::error(path, "this sweep has no results")));
        }
        let expected = r#"{"<path of repro.py>": {"<label>": {"compiled_us": ...}}}"#;
        Err(Diagnostic::error(path, format!("not sweep results: expected {expected}")))
    }
}

/// A sweep that can be written again with nothing lost: one of ours, with no damage.
pub(crate) fn own(path: &Path) -> Result<Sweep, Diagnostic> {
    let file = recanon_scan::read_json(path)?;
    let version = &file["_metadata"]["format_version"];
    if file["_metadata"]["tool"] != TOOL {
        return Err(Diagnostic::error(path, format!("not written by `{TOOL}`")));
    } else if count(version).is_none_or(|it| it < FORMAT_VERSION) {
        return Err(Diagnostic::error(
            path,
            format!("has format version {version}, which recanon never wrote"),
        ));
    }
    let mut sweep = parse(path, &file)?;
    if let Some(damage) = sweep.diagnostics.pop() {
        return Err(damage);
    }
    sweep.positions.clear();
    for entry in std::mem::take(&mut sweep.entries) {
        if entry.point.is_none() {
            let label = entry.label.unwrap_or_default();
            return Err(Diagnostic::error(path, format!("{:.200}, {label:.80}: has no `point`", entry.file)));
        }
        sweep.put(privacy::entry(entry));
    }
    sweep.setup = privacy::setup(sweep.setup);
    Ok(sweep)
}

fn parse(path: &Path, file: &Value) -> Result<Sweep, Diagnostic> {
    let mut sweep = Sweep {
        setup: Setup::of(&file["_metadata"]).map_err(|cause| Diagnostic::error(path, cause))?,
        seconds: file["__summary__"]["elapsed_s"].as_f64().unwrap_or(0.0),
        is_outdated: unfinished_path(path).exists(),
        metadata: file["_metadata"].as_object().cloned().unwrap_or_default(),
        ..Sweep::default()
    };
    let mut damage = Vec::new();
    for (key, value) in members(file) {
        match key.as_str() {
            "_metadata" | "__summary__" | "__failures__" => {}
            _ if is_reserved(key) => _ = sweep.notes.insert(key.clone(), value.clone()),
            _ if oracles::is_entry(value) && !sweep.setup.is_ours() => add_oracle(&mut sweep, key, value),
            _ if holds_results(key, value, &sweep.setup) => add_results(&mut sweep, key, value, &mut damage),
            _ => _ = sweep.notes.insert(key.clone(), value.clone()),
        }
    }
    if !matches!(file["__failures__"], Value::Null | Value::Object(_)) {
        damage.push("`__failures__` is not an object".into());
    }
    for (task, failure) in members(&file["__failures__"]).filter(|(task, _)| !is_reserved(task)) {
        if oracles::is_entry(failure) {
            add_oracle(&mut sweep, task, failure);
        } else {
            let (repro, label) = task.split_once(LABEL_MARK).map_or((&**task, None), |(a, b)| (a, Some(b)));
            sweep.push(Entry::of_failure(repro, label, failure.clone()));
        }
    }
    journal::replay(path, &mut sweep)?;
    let ended = sweep.ended();
    match Selections::take(&mut sweep.metadata, &ended) {
        Ok(selections) => sweep.selections = selections,
        Err(error) => damage.push(format!("its `selections` or `pending` are damaged: {error}")),
    }
    sweep.is_cut_short = !sweep.is_complete() && sweep.selections.has_all(&ended);
    sweep.diagnostics.extend(damage.into_iter().map(|cause| Diagnostic::error(path, cause)));
    Ok(sweep)
}

/// Whether it describes the other members.
fn is_reserved(key: &str) -> bool {
    key == "_metadata" || (key.starts_with("__") && key.ends_with("__"))
}

/// Otherwise someone has added it, and it is kept.
fn holds_results(key: &str, value: &Value, setup: &Setup) -> bool {
    key.ends_with(".py")
        || (!setup.is_ours() && members(value).any(|(_, it)| it.get("compiled_us").is_some()))
}

fn add_results(sweep: &mut Sweep, repro: &str, results: &Value, damage: &mut Vec<String>) {
    if !results.is_object() {
        damage.push(format!("{repro:.200}: its results are not an object"));
    }
    for (label, result) in members(results) {
        if is_reserved(label) && !sweep.setup.is_ours() {
            continue;
        }
        match Entry::of_result(repro, label, result.clone(), sweep.setup.is_ours()) {
            Some(entry) => sweep.push(entry),
            None => damage.push(format!("{repro:.200}, {label:.80}: `compiled_us` is not a time")),
        }
    }
}

fn add_oracle(sweep: &mut Sweep, key: &str, entry: &Value) {
    sweep.setup.backend.get_or_insert_with(|| "oracle".into());
    oracles::entries(key, entry).into_iter().for_each(|entry| sweep.push(entry));
}
