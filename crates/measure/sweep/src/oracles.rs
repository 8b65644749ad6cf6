//! What the public runner writes with `--oracles`: `{"<folder>": {"points": {"<label>": {"oracle_us": ...}}}}`.

use serde_json::Value;

use crate::entry::{Entry, Miss, Timing};
use crate::values::{members, text, time};

const ABSENT: &str = "NO_ORACLE_FOR_SHAPE";
/// With these statuses the runner does not trust its own time.
const UNTRUSTED: [&str; 4] =
    [ABSENT, "UNVERIFIED_NUMERICS", "INVALID_CUDAGRAPH_WARNING", "NUMERICS_WORSE_THAN_COMPILED"];

pub(crate) fn is_entry(entry: &Value) -> bool {
    members(&entry["points"]).any(|(_, point)| point.get("oracle_us").is_some())
        || entry["failed_shapes"].is_array()
}

pub(crate) fn entries(key: &str, entry: &Value) -> Vec<Entry> {
    let miss = |cause: Option<String>| Miss {
        is_skipped: cause.as_deref() == Some(ABSENT),
        cause: cause.unwrap_or_default(),
        ..Miss::default()
    };
    let mut results = Vec::new();
    for (label, point) in members(&entry["points"]) {
        let is_trusted = !UNTRUSTED.iter().any(|status| point["status"] == *status);
        let time = time(&point["oracle_us"]).filter(|_| is_trusted);
        let timing = time.map(|compiled_us| Timing { compiled_us, is_minimum: true, ..Timing::default() });
        results.push((label.as_str(), timing.ok_or_else(|| miss(text(&point["status"])))));
    }
    for raised in [entry, &entry["shape_failures"]] {
        let labels = raised["failed_shapes"].as_array().into_iter().flatten().filter_map(Value::as_str);
        results.extend(labels.map(|label| (label, Err(miss(text(&raised["example_error"]))))));
    }
    results.into_iter().map(|(label, result)| Entry::new(key, Some(label), result, Value::Null)).collect()
}
