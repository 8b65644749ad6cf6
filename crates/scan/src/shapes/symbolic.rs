//! Points whose sizes are expressions of symbols.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::expression;

/// Values for the symbols of symbolic points, such as `s0`. They override those that a point records.
pub type Bindings = BTreeMap<String, i64>;

/// `entries` with each expression replaced by its value.
pub(super) fn bind<'a>(
    entries: &'a [Value],
    point: &Value,
    file: &Value,
    given: &Bindings,
) -> Result<Cow<'a, [Value]>, String> {
    let has_text = |list: &Value| list.as_array().is_some_and(|items| items.iter().any(Value::is_string));
    let is_symbolic = |entry: &Value| {
        entry[0] == "I"
            || has_text(&entry[0])
            || has_text(&entry[1])
            || has_text(&entry[2]["st"])
            || entry[2]["off"].is_string()
    };
    if !entries.iter().any(is_symbolic) {
        return Ok(entries.into());
    }
    let values = values(point, file, given)?;
    let mut entries = entries.to_vec();
    for entry in &mut entries {
        if entry[0] == "I" {
            *entry = json!(["sym", if entry[2].is_null() { &entry[1] } else { &entry[2] }]);
        }
        let places: &[&str] = if entry[0].is_string() { &["/1"] } else { &["/0", "/2/st", "/2/off"] };
        for place in places {
            match entry.pointer_mut(place) {
                Some(Value::Array(items)) => {
                    items.iter_mut().try_for_each(|item| substitute(item, &values))?
                }
                Some(single) => substitute(single, &values)?,
                None => {}
            }
        }
    }
    Ok(entries.into())
}

fn substitute(item: &mut Value, values: &Bindings) -> Result<(), String> {
    // A non-finite scalar is held as a string too.
    if let Some(text) = item.as_str().filter(|_| recanon_ir::json::to_scalar(item).is_none()) {
        *item = expression::evaluate_size(text, values)?.into();
    }
    Ok(())
}

/// The point's own values, or else the hints, overridden by `given` and checked against ranges and guards.
fn values(point: &Value, file: &Value, given: &Bindings) -> Result<Bindings, String> {
    let symbols = &file["symbols"];
    let recorded: Vec<(&String, &Value)> = match point["bindings"].as_object().filter(|own| !own.is_empty()) {
        Some(own) => own.iter().collect(),
        None => {
            symbols.as_object().into_iter().flatten().map(|(name, symbol)| (name, &symbol["hint"])).collect()
        }
    };
    let mut values: Bindings =
        recorded.into_iter().filter_map(|(name, value)| Some((name.clone(), value.as_i64()?))).collect();
    values.extend(given.clone());
    for (name, &value) in &values {
        let range = &symbols.get(name).ok_or_else(|| format!("there is no symbol `{name}`"))?["range"];
        if range[0].as_i64().is_some_and(|least| value < least)
            || range[1].as_i64().is_some_and(|most| value > most)
        {
            return Err(format!("{name}={value} is outside its range {range}"));
        }
    }
    for guard in file["guards"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if expression::evaluate_size(guard, &values)? == 0 {
            return Err(format!("the guard `{guard:.80}` is false for {values:?}"));
        }
    }
    Ok(values)
}
