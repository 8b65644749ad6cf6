//! JSON values as any tool may have saved them.

use serde_json::Value;

pub(crate) fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The upper bound keeps every weighted sum finite.
pub(crate) fn time(value: &Value) -> Option<f64> {
    value.as_f64().filter(|time| (0.0..1e18).contains(time))
}

pub(crate) fn count(value: &Value) -> Option<u64> {
    recanon_ir::json::to_integer(value)
}

pub(crate) fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(String::from)
}

/// Tools that rewrite JSON turn `2` into `2.0`.
pub(crate) fn is_same(a: &Value, b: &Value) -> bool {
    a == b || (a.is_f64() != b.is_f64() && a.as_f64() == b.as_f64())
}
