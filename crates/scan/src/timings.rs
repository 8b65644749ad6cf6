//! The results of a sweep by the public benchmark runner.

use std::path::Path;

use recanon_ir::Diagnostic;
use serde_json::Value;

use crate::files;

const SCHEMA_VERSION: u64 = 1;

/// What was measured for one point.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The name of the folder that the measured file was in.
    pub folder: String,
    /// The point's label there, or `default`.
    pub label: String,
    /// The time of the compiled kernels, in microseconds.
    pub compiled_us: f64,
    /// The time of a plain copy of as many bytes, if that was measured.
    pub sol_us: Option<f64>,
}

/// The results in the file at `path`, and a diagnostic for each that holds no usable time.
pub fn read_timings(path: &Path) -> Result<(Vec<Timing>, Vec<Diagnostic>), Diagnostic> {
    let file = files::json(path)?;
    let not_a_sweep = || {
        Diagnostic::error(
            path,
            r#"not sweep results: expected {"<path of repro.py>": {"<label>": {"compiled_us": ...}}}"#,
        )
    };
    if let Some(version) = file["_metadata"]["schema_version"].as_u64().filter(|&it| it > SCHEMA_VERSION) {
        return Err(Diagnostic::error(
            path,
            format!("has schema version {version}, which needs a newer recanon"),
        ));
    }
    let (mut timings, mut diagnostics) = (Vec::new(), Vec::new());
    let is_result =
        |(key, _): &(&String, &Value)| *key != "_metadata" && !(key.starts_with("__") && key.ends_with("__"));
    for (repro, results) in file.as_object().ok_or_else(not_a_sweep)?.iter().filter(is_result) {
        let mut parts = repro.rsplit(['/', '\\']).filter(|part| !part.is_empty());
        let folder = parts.nth(usize::from(repro.ends_with(".py"))).unwrap_or_default();
        let Some(results) = results.as_object() else {
            diagnostics.push(Diagnostic::error(path, format!("{repro:.200}: its results are not an object")));
            continue;
        };
        for (label, result) in results.iter().filter(is_result) {
            // The upper bound keeps every weighted sum finite.
            let time = |key: &str| result[key].as_f64().filter(|time| (0.0..1e18).contains(time));
            match time("compiled_us") {
                Some(compiled_us) => timings.push(Timing {
                    folder: folder.into(),
                    label: label.clone(),
                    compiled_us,
                    sol_us: time("memcopy_sol_us"),
                }),
                None => {
                    let cause = format!("{repro:.200}, {label:.80}: `compiled_us` is not a time");
                    diagnostics.push(Diagnostic::error(path, cause));
                }
            }
        }
    }
    if timings.is_empty() { Err(not_a_sweep()) } else { Ok((timings, diagnostics)) }
}
