//! The results of a sweep, by `recanon bench` or by the public benchmark runner.

mod oracles;
mod setup;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;
use serde_json::Value;

use crate::files;
pub use setup::{Machine, Setup};

/// What was measured for one point.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The name of the folder that the measured file was in.
    pub folder: String,
    /// The point's label there, or `default`.
    pub label: String,
    /// The point's id, which the public runner does not record.
    pub point: Option<String>,
    /// Equal for times of one program on the same inputs, where it is recorded.
    pub work: Option<u64>,
    /// The time of the compiled kernels, in microseconds.
    pub compiled_us: f64,
    /// The time of the shortest run, if `compiled_us` is the median.
    pub min_us: Option<f64>,
    /// Whether `compiled_us` is the time of the shortest run, as the public runner's is.
    pub is_minimum: bool,
    /// The standard error of `compiled_us`.
    pub noise_us: Option<f64>,
    /// The time of a plain copy of as many bytes, if that was measured.
    pub sol_us: Option<f64>,
    /// What one run reads and writes.
    pub bytes: Option<u64>,
    /// The kernels that one run launches.
    pub kernels: Option<u64>,
    /// Whether it was timed as a CUDA graph.
    pub cuda_graph: Option<bool>,
}

/// A point, or a whole pattern, that a sweep could not measure.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Failure {
    /// As [`Timing::folder`].
    pub folder: String,
    /// As [`Timing::label`]; none if every point of the folder is meant.
    pub label: Option<String>,
    /// As [`Timing::point`].
    pub point: Option<String>,
    /// Whether it was left out on purpose, rather than tried in vain.
    pub is_skipped: bool,
    /// The category and the reason.
    pub cause: String,
}

/// One file of results.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sweep {
    /// How and where it ran.
    pub setup: Setup,
    /// In the order of the file.
    pub timings: Vec<Timing>,
    /// In the order of the file.
    pub failures: Vec<Failure>,
    /// One for each result that cannot be used.
    pub diagnostics: Vec<Diagnostic>,
    /// The points that it names as selected and has no result for, as `FOLDER@POINT`.
    pub missing: BTreeSet<String>,
    /// Whether a later run that is to replace it is unfinished.
    pub is_outdated: bool,
    /// The paths that its results are listed under.
    pub files: Vec<String>,
}

/// Where `bench` keeps a run until it is finished, if there is a finished sweep at `path`.
pub fn unfinished_path(path: &Path) -> PathBuf {
    let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
    target.as_deref().unwrap_or(path).with_added_extension("unfinished")
}

/// The results in the file at `path`, and a diagnostic for each that holds no usable time.
pub fn read_timings(path: &Path) -> Result<(Vec<Timing>, Vec<Diagnostic>), Diagnostic> {
    let sweep = Sweep::read(path)?;
    if sweep.timings.is_empty() {
        return Err(Diagnostic::error(path, "no point of this sweep was measured"));
    }
    Ok((sweep.timings, sweep.diagnostics))
}

impl Sweep {
    /// Reads the file at `path`, which must hold a time or a failure.
    pub fn read(path: &Path) -> Result<Sweep, Diagnostic> {
        let file = files::json(path)?;
        let setup = Setup::of(&file["_metadata"]).map_err(|cause| Diagnostic::error(path, cause))?;
        let mut sweep = Sweep { setup, is_outdated: unfinished_path(path).exists(), ..Sweep::default() };
        sweep.files.extend(members(&file).chain(members(&file["__failures__"])).map(|(key, _)| key.clone()));
        for (repro, results) in members(&file) {
            if oracles::is_entry(results) {
                oracles::add(&mut sweep, repro, results);
            } else if !is_note(repro, results) {
                sweep.add_results(path, repro, results);
            }
        }
        match &file["__failures__"] {
            Value::Null | Value::Object(_) => {}
            _ => sweep.diagnostics.push(Diagnostic::error(path, "`__failures__` is not an object")),
        }
        for (task, entry) in members(&file["__failures__"]) {
            if oracles::is_entry(entry) {
                oracles::add(&mut sweep, task, entry);
            } else {
                sweep.failures.push(failure(task, entry));
            }
        }
        if !sweep.timings.is_empty() || !sweep.failures.is_empty() {
            sweep.find_missing(&file["_metadata"]["selections"]);
            return Ok(sweep);
        }
        if count(&file["_metadata"]["schema_version"]).is_some() {
            let unusable = sweep.diagnostics.into_iter().next();
            return Err(unusable.unwrap_or_else(|| Diagnostic::error(path, "this sweep has no results")));
        }
        let expected = r#"{"<path of repro.py>": {"<label>": {"compiled_us": ...}}}"#;
        Err(Diagnostic::error(path, format!("not sweep results: expected {expected}")))
    }

    fn find_missing(&mut self, selections: &Value) {
        let selected = selections.as_array().into_iter().flatten().filter_map(|it| it["points"].as_array());
        self.missing = selected.flatten().filter_map(text).collect();
        let timed = self.timings.iter().map(|it| (&it.folder, &it.point));
        for (folder, point) in timed.chain(self.failures.iter().map(|it| (&it.folder, &it.point))) {
            self.missing.remove(&format!("{folder}@{}", point.as_deref().unwrap_or_default()));
        }
    }

    fn add_results(&mut self, path: &Path, repro: &str, results: &Value) {
        if !results.is_object() {
            let cause = format!("{repro:.200}: its results are not an object");
            return self.diagnostics.push(Diagnostic::error(path, cause));
        }
        for (label, result) in members(results) {
            if result["verified"] == false || result["status"] == "failed" {
                let mut failure = failure(&format!("{repro}::SHAPE::{label}"), result);
                if failure.cause.is_empty() && result["verified"] == false {
                    failure.cause = "verification".into();
                }
                self.failures.push(failure);
                continue;
            }
            let Some(compiled_us) = time(&result["compiled_us"]) else {
                let cause = format!("{repro:.200}, {label:.80}: `compiled_us` is not a time");
                self.diagnostics.push(Diagnostic::error(path, cause));
                continue;
            };
            let (min_us, noise_us) = (time(&result["min_us"]), time(&result["noise_us"]));
            self.timings.push(Timing {
                folder: folder_of(repro),
                label: label.clone(),
                point: text(&result["point"]),
                work: result["work"].as_str().and_then(|digest| u64::from_str_radix(digest, 16).ok()),
                compiled_us,
                min_us: min_us.map(|least| least.min(compiled_us)),
                is_minimum: min_us.or(noise_us).is_none()
                    && self.setup.tool.as_deref() != Some("recanon bench"),
                noise_us,
                sol_us: time(&result["memcopy_sol_us"]),
                bytes: count(&result["total_bytes"]),
                kernels: count(&result["n_kernels"]),
                cuda_graph: result["cuda_graph"].as_bool(),
            });
        }
    }
}

/// A member that someone added, which `bench --resume` and `--merge` keep.
fn is_note(key: &str, value: &Value) -> bool {
    !key.ends_with(".py") && members(value).all(|(_, result)| result.get("compiled_us").is_none())
}

fn failure(task: &str, entry: &Value) -> Failure {
    let (repro, label) = task.rsplit_once("::SHAPE::").map_or((task, None), |(it, label)| (it, Some(label)));
    let reason = text(&entry["reason"]).or_else(|| text(&entry["error"])).or_else(|| text(entry));
    let mut parts: Vec<_> = text(&entry["category"]).into_iter().chain(reason).collect();
    parts.dedup();
    Failure {
        folder: folder_of(repro),
        label: label.map(|label| if label == "__default__" { "default" } else { label }.into()),
        point: text(&entry["point"]),
        is_skipped: entry["status"] == "skipped",
        cause: parts.join(": "),
    }
}

/// The members of an object, without those that describe the others.
fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let is_reserved = |key: &str| key == "_metadata" || (key.starts_with("__") && key.ends_with("__"));
    object.as_object().into_iter().flatten().filter(move |(key, _)| !is_reserved(key))
}

fn folder_of(repro: &str) -> String {
    let parts: Vec<_> = repro.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
    match &parts[..] {
        // A model has several whole graphs, and models of different suites share names.
        [.., file] if file.starts_with("full_graph") => {
            let below = parts.rsplit(|part| *part == "models").next().unwrap_or_default().join("/");
            // It stays absolute, so that what is passed on can be cleared of it.
            if parts.contains(&"models") || !repro.starts_with('/') { below } else { format!("/{below}") }
        }
        [.., folder, file] if file.ends_with(".py") => (*folder).into(),
        _ => parts.last().copied().unwrap_or_default().into(),
    }
}

/// The upper bound keeps every weighted sum finite.
fn time(value: &Value) -> Option<f64> {
    value.as_f64().filter(|time| (0.0..1e18).contains(time))
}

fn count(value: &Value) -> Option<u64> {
    recanon_ir::json::to_integer(value)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(String::from)
}
