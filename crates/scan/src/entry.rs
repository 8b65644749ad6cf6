//! The keys that an index entry shares with a manifest entry and a `meta.json`.

use recanon_ir::json;
use recanon_ir::stage::{Description, Origin, Record};
use serde_json::Value;

/// A hash under `key`. It will be part of a path and of a label, so it must be a plain word.
pub(crate) fn hash(entry: &Value, key: &str) -> Result<Option<String>, String> {
    match &entry[key] {
        Value::Null => Ok(None),
        Value::String(text) if text.is_empty() => Ok(None),
        Value::String(text) if is_plain_word(text) => Ok(Some(text.clone())),
        other => Err(format!("the {key} {other:.80} is not a word of at most 64 letters and digits")),
    }
}

/// A count under `key`, if there is one.
pub(crate) fn count(entry: &Value, key: &str) -> Result<Option<u64>, String> {
    let value = &entry[key];
    let invalid =
        || format!("`{key}` is {:.80}, which is not a whole number from 0 up", json::to_line(value));
    (!value.is_null()).then(|| json::to_integer(value).ok_or_else(invalid)).transpose()
}

pub(crate) fn is_plain_word(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

pub(crate) fn origin(model: &str, position: usize, file: &str) -> Origin {
    let mut origin = Origin::default();
    (origin.model, origin.position, origin.file) = (model.into(), position, file.into());
    origin
}

/// `region_key` is the key that holds the region's index.
pub(crate) fn record(entry: &Value, mut origin: Origin, region_key: &str) -> Result<Record, String> {
    origin.region_index = entry[region_key].as_str().unwrap_or_default().into();
    origin.occurrences = count(entry, "occurrences")?;
    let mut record = Record::default();
    record.origin = Some(origin);
    record.pattern_hash = hash(entry, "pattern_hash")?;
    record.shape_hash = hash(entry, "shape_hash")?;
    Ok(record)
}

pub(crate) fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
}

pub(crate) fn description(entry: &Value) -> Result<Option<Description>, String> {
    let Some(kind) = entry["kind"].as_str().filter(|kind| !kind.is_empty()) else { return Ok(None) };
    let mut description = Description::default();
    description.kind = kind.into();
    description.reduction_types = strings(&entry["reduction_types"]);
    description.origin_ops = strings(&entry["origin_ops"]);
    description.n_ops = count(entry, "n_ops")?.unwrap_or(description.origin_ops.len() as u64);
    Ok(Some(description))
}
