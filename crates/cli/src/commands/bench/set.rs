//! A benchmark set, as `top --emit-set` and the public runner write it.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::ui;

/// The `PATTERN` or `PATTERN@POINT` of everything in the set.
pub(super) fn names(path: &Path) -> Result<Vec<String>> {
    let file = recanon_scan::read_json(path).map_err(|error| ui::fatal(&error))?;
    let entries = [&file, &file["patterns"], &file["benchmarks"]].into_iter().find_map(Value::as_array);
    let entries = entries.with_context(|| {
        format!("{}: not a benchmark set: expected a list, or an object with `patterns`", path.display())
    })?;
    let of_entry = |(position, entry): (usize, &Value)| {
        names_of(entry).with_context(|| {
            format!(
                "{}: entry {}: expected a pattern's name, and names for its points",
                path.display(),
                position + 1
            )
        })
    };
    Ok(entries.iter().enumerate().map(of_entry).collect::<Result<Vec<_>>>()?.concat())
}

fn names_of(entry: &Value) -> Option<Vec<String>> {
    let pattern = [entry, &entry["repro"], &entry["name"]].into_iter().find_map(Value::as_str)?;
    let points =
        ["shape", "shape_labels", "shape_hashes"].iter().map(|key| &entry[key]).find(|it| !it.is_null());
    let Some(points) = points.filter(|points| **points != "default") else {
        return Some(vec![pattern.into()]);
    };
    let points = points.as_array().map_or(std::slice::from_ref(points), Vec::as_slice);
    points.iter().map(|point| Some(format!("{pattern}@{}", point.as_str()?))).collect()
}
