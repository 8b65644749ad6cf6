//! Points whose sizes are expressions of symbols.

use std::borrow::Cow;

use recanon_ir::json::to_integer;
use serde_json::{Value, json};

use super::expression::{self, Bindings};

/// `entries` with each expression replaced by its value.
pub(super) fn bind<'a>(
    entries: &'a [Value],
    point: &Value,
    file: &Value,
    given: &Bindings,
) -> Result<Cow<'a, [Value]>, String> {
    if entries.iter().all(|entry| entry[0] != "I" && expressions(entry).next().is_none()) {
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

fn expressions(entry: &Value) -> impl Iterator<Item = &str> {
    let places = match entry[0].as_str() {
        Some("I") => [&entry[1], &entry[2], &Value::Null],
        Some("sc") => [&Value::Null; 3],
        Some(_) => [&entry[1], &Value::Null, &Value::Null],
        None => [&entry[0], &entry[2]["st"], &entry[2]["off"]],
    };
    let items = places
        .into_iter()
        .flat_map(|place| place.as_array().map_or(std::slice::from_ref(place), Vec::as_slice));
    items.filter_map(Value::as_str)
}

/// The symbols of `file` that the inputs of `point` depend on.
pub(super) fn used_symbols(point: &Value, file: &Value) -> Vec<String> {
    let texts = point["inputs"].as_array().into_iter().flatten().flat_map(expressions);
    let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.filter(|word| file["symbols"].get(word).is_some()).map(String::from).collect()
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
        recorded.into_iter().filter_map(|(name, value)| Some((name.clone(), to_integer(value)?))).collect();
    // Those that this file lacks are for other patterns.
    values.extend(given.clone().into_iter().filter(|(name, _)| symbols.get(name).is_some()));
    for (name, &value) in &values {
        let range = &symbols.get(name).ok_or_else(|| format!("there is no symbol `{name}`"))?["range"];
        if to_integer::<i64>(&range[0]).is_some_and(|least| value < least)
            || to_integer::<i64>(&range[1]).is_some_and(|most| value > most)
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
