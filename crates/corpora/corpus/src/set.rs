//! A benchmark set, as `top --emit-set` and the public runner write it.

use std::path::Path;

use recanon_ir::Diagnostic;
use serde_json::Value;

const POINT_KEYS: [&str; 3] = ["shape", "shape_labels", "shape_hashes"];
/// What the public runner calls the point of a pattern that lists none.
const DEFAULT_LABELS: [&str; 2] = ["default", "__default__"];

/// The `PATTERN` or `PATTERN@POINT` of everything in the benchmark set at `path`.
pub fn read_set(path: &Path) -> Result<Vec<String>, Diagnostic> {
    names(&recanon_scan::read_json(path)?).map_err(|cause| Diagnostic::error(path, cause))
}

fn names(file: &Value) -> Result<Vec<String>, String> {
    let entries = [file, &file["patterns"], &file["benchmarks"]].into_iter().find_map(Value::as_array);
    let entries = entries.ok_or("not a benchmark set: expected a list, or an object with `patterns`")?;
    let of_entry = |(position, entry): (usize, &Value)| {
        names_of(entry).map_err(|cause| format!("entry {}: {cause}", position + 1))
    };
    Ok(entries.iter().enumerate().map(of_entry).collect::<Result<Vec<_>, _>>()?.concat())
}

fn names_of(entry: &Value) -> Result<Vec<String>, String> {
    let pattern = [entry, &entry["repro"], &entry["name"]].into_iter().find_map(name);
    let pattern = pattern.ok_or("expected a pattern's name")?;
    let mut keys = POINT_KEYS.into_iter().filter(|key| !entry[key].is_null());
    let Some(key) = keys.next() else { return Ok(vec![pattern.into()]) };
    if let Some(other) = keys.next() {
        return Err(format!("has both `{key}` and `{other}`; keep one"));
    }
    let points = entry[key].as_array().map_or(std::slice::from_ref(&entry[key]), Vec::as_slice);
    let of_point = |point| match name(point)? {
        label if DEFAULT_LABELS.contains(&label) => Some(pattern.into()),
        label => Some(format!("{pattern}@{label}")),
    };
    let names = points.iter().map(of_point).collect::<Option<Vec<_>>>().filter(|names| !names.is_empty());
    names.ok_or_else(|| format!("expected the names of one or more points in `{key}`"))
}

fn name(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
