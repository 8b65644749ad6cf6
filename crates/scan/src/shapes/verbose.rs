//! The oldest `shapes.json`, which spells each input as an object.

use serde_json::{Value, json};

/// Its inputs, as the compact form spells them.
pub(super) fn entries(config: &Value) -> Result<Vec<Value>, String> {
    let specs = config["inputs"].as_array().ok_or("it has no `inputs` list")?;
    Ok(specs.iter().map(compact).collect())
}

fn compact(spec: &Value) -> Value {
    match spec["kind"].as_str() {
        _ if spec.is_array() => spec.clone(),
        Some("shape") => json!(["S", spec["dims"]]),
        Some("symint") => json!(["sym", spec["value"]]),
        Some("scalar") => json!(["sc", spec["value"]]),
        _ => json!([spec["shape"], spec["dtype"], {
            "st": spec["stride"].as_array().filter(|strides| !strides.is_empty()),
            "dev": spec["device"],
            "off": spec["storage_offset"],
            "gen": generator(spec),
            "alias": spec["alias_group"],
        }]),
    }
}

fn generator(spec: &Value) -> Value {
    let given = if spec["gen"].is_null() { &spec["generator"] } else { &spec["gen"] };
    let or = |key: &str, default: i64| given.get(key).cloned().unwrap_or(default.into());
    match given["kind"].as_str() {
        Some(kind @ ("index" | "randint")) => json!([kind, or("low", 0), or("high", 100)]),
        Some("permutation") => json!(["perm", given["size"]]),
        Some("offsets") => json!(["offsets", or("high", 1)]),
        Some("constant") => json!(["const", or("value", 0)]),
        Some(other) => json!([other]),
        None if spec["constraint"] == "permutation" => json!(["perm", spec["max_val"]]),
        None if spec["max_val"].is_number() => json!(["index", 0, spec["max_val"]]),
        None => Value::Null,
    }
}
