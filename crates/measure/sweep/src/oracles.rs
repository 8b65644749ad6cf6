//! What the public runner writes with `--oracles`: `{"<folder>": {"points": {"<label>": {"oracle_us": ...}}}}`.

use serde_json::Value;

use super::{Failure, Sweep, Timing, folder_of, members, text, time};

const ABSENT: &str = "NO_ORACLE_FOR_SHAPE";
/// With these statuses the runner does not trust its own time.
const UNTRUSTED: [&str; 4] =
    [ABSENT, "UNVERIFIED_NUMERICS", "INVALID_CUDAGRAPH_WARNING", "NUMERICS_WORSE_THAN_COMPILED"];

pub(super) fn is_entry(entry: &Value) -> bool {
    members(&entry["points"]).any(|(_, point)| point.get("oracle_us").is_some())
        || entry["failed_shapes"].is_array()
}

pub(super) fn add(sweep: &mut Sweep, key: &str, entry: &Value) {
    sweep.setup.backend.get_or_insert_with(|| "oracle".into());
    let failure = |label: &str, cause: Option<String>| Failure {
        folder: folder_of(key),
        label: Some(label.into()),
        point: None,
        is_skipped: cause.as_deref() == Some(ABSENT),
        cause: cause.unwrap_or_default(),
    };
    for (label, point) in members(&entry["points"]) {
        let is_trusted = !UNTRUSTED.iter().any(|status| point["status"] == *status);
        match time(&point["oracle_us"]).filter(|_| is_trusted) {
            Some(compiled_us) => sweep.timings.push(Timing {
                folder: folder_of(key),
                label: label.clone(),
                compiled_us,
                is_minimum: true,
                ..Timing::default()
            }),
            None => sweep.failures.push(failure(label, text(&point["status"]))),
        }
    }
    for raised in [entry, &entry["shape_failures"]] {
        let labels = raised["failed_shapes"].as_array().into_iter().flatten().filter_map(Value::as_str);
        sweep.failures.extend(labels.map(|label| failure(label, text(&raised["example_error"]))));
    }
}
