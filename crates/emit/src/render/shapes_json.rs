//! `shapes.json` in the v3 form.

use std::collections::{BTreeMap, HashMap};

use recanon_ir::limits::FORMAT_VERSION;
use recanon_ir::stage::{Pattern, Point};
use recanon_ir::{InputSpec, json};
use serde_json::{Value, json};

use crate::stored::{Object, overlay};

/// Each model of `point` with its occurrences, which are unknown if those of any of its captures are.
pub(crate) fn occurrences(point: &Point) -> BTreeMap<&str, Option<u64>> {
    let mut models = BTreeMap::new();
    for origin in point.records.iter().filter_map(|record| record.origin.as_ref()) {
        let total = models.entry(origin.model.as_str()).or_insert(Some(0_u64));
        *total = total.zip(origin.occurrences).map(|(sum, more)| sum.saturating_add(more));
    }
    models
}

pub(crate) fn stored_points(old: &Object) -> HashMap<&str, &Object> {
    let points = old.get("points").and_then(Value::as_array).into_iter().flatten();
    points.filter_map(|point| Some((point["shape_hash"].as_str()?, point.as_object()?))).collect()
}

/// What `point` was stored as in the folder `home`. If that is overwritten unread, it takes the same id and inputs.
pub(crate) fn stored_point<'a>(
    stored: &HashMap<&str, &'a Object>,
    home: Option<&String>,
    point: &Point,
) -> Option<&'a Object> {
    if point.stored_as.is_empty() {
        let old = stored.get(point.id.as_str()).copied();
        return old.filter(|old| stored_inputs(old).as_deref() == Some(point.inputs.specs()));
    }
    let ids = point.stored_as.iter().filter(|(folder, _)| Some(folder) == home).map(|(_, id)| id);
    stored.get(ids.min_by_key(|&id| Some(id) != point.stored_id.as_ref())?.as_str()).copied()
}

fn stored_inputs(point: &Object) -> Option<Vec<InputSpec>> {
    point.get("inputs")?.as_array()?.iter().map(|entry| InputSpec::from_json(entry).ok()).collect()
}

pub(crate) fn value(pattern: &Pattern, home: Option<&String>, old: &Object) -> Value {
    let (stored, frozen) = (stored_points(old), pattern.graph.is_none());
    let points = pattern.points.iter().map(|point| {
        let old = stored_point(&stored, home, point);
        match old.filter(|_| frozen && !point.added) {
            // Its inputs stay as they are spelled, symbols and all.
            Some(old) => with(old, "models", models(point, Some(old), true)),
            None => new_point(point, old),
        }
    });
    let points: Value = points.collect();
    if frozen {
        with(old, "points", points)
    } else {
        overlay(Some(old), json!({"format_version": FORMAT_VERSION, "points": points}), &[])
    }
}

fn with(old: &Object, key: &str, value: Value) -> Value {
    let mut object = old.clone();
    object.insert(key.into(), value);
    object.into()
}

fn new_point(point: &Point, old: Option<&Object>) -> Value {
    let mut specs = point.inputs.specs().to_vec();
    for pair in specs.iter_mut().zip(&old.and_then(stored_inputs).unwrap_or_default()) {
        if let (InputSpec::Tensor(new), InputSpec::Tensor(old)) = pair
            && new == old
        {
            new.keep_notes_of(old);
        }
    }
    let mut inputs: Value = specs.iter().map(InputSpec::to_json).collect();
    // What a person may have written keeps its spelling.
    if let Some(old) = old.filter(|_| point.digest.is_none())
        && stored_inputs(old)
            .is_some_and(|specs| inputs == Value::from_iter(specs.iter().map(InputSpec::to_json)))
    {
        inputs = old["inputs"].clone();
    }
    let mut new = json!({"shape_hash": point.id, "models": models(point, old, false), "inputs": inputs});
    if !point.inputs.alias_group_bytes().is_empty() {
        new["alias_group_nbytes"] = point.inputs.alias_group_bytes().into();
    }
    if point.added {
        new["added"] = true.into();
    }
    overlay(old, new, &["alias_group_nbytes", "added", "signature", "bindings"])
}

/// Sorted; but a point's label comes from its first model, so `keep_label` leaves that one first.
fn models(point: &Point, old: Option<&Object>, keep_label: bool) -> Value {
    let old = old.and_then(|old| old.get("models")?.as_object());
    let mut models: Vec<_> = occurrences(point).into_iter().collect();
    let first = old.filter(|_| keep_label).and_then(|old| old.keys().next());
    models.sort_by_key(|(model, _)| first.is_none_or(|first| first != model));
    let usage = |(model, count): (&str, Option<u64>)| {
        (
            model.to_owned(),
            overlay(old.and_then(|old| old.get(model)?.as_object()), json!({"occurrences": count}), &[]),
        )
    };
    Value::Object(models.into_iter().map(usage).collect())
}

/// Indented like the other files, but with each input on one line.
pub(crate) fn text(file: &Value) -> String {
    let mut text = String::new();
    write(&mut text, file, 0, false);
    text + "\n"
}

fn write(text: &mut String, value: &Value, depth: usize, is_inputs: bool) {
    let (brackets, members): (_, Vec<(Option<&String>, &Value)>) = match value {
        Value::Array(items) if !items.is_empty() => {
            (['[', ']'], items.iter().map(|item| (None, item)).collect())
        }
        Value::Object(keys) if !keys.is_empty() => {
            (['{', '}'], keys.iter().map(|(key, item)| (Some(key), item)).collect())
        }
        _ => return text.push_str(&json::to_line(value)),
    };
    let new_line = |text: &mut String, depth: usize| {
        text.extend(std::iter::once("\n").chain(std::iter::repeat_n("  ", depth)))
    };
    for (index, (key, member)) in members.into_iter().enumerate() {
        text.push(if index == 0 { brackets[0] } else { ',' });
        new_line(text, depth + 1);
        text.extend(key.map(|key| format!("{}: ", Value::from(key.as_str()))));
        if is_inputs {
            text.push_str(&json::to_line(member));
        } else {
            write(text, member, depth + 1, key.is_some_and(|key| key == "inputs"));
        }
    }
    new_line(text, depth);
    text.push(brackets[1]);
}
