//! Keeps the [counts](crate::counts) that a person has edited.

use recanon_ir::json::to_integer;
use recanon_ir::stage::{Pattern, Point};
use serde_json::{Value, json};

use crate::destination::Destination;
use crate::manifest;
use crate::render::shapes_json::occurrences;
use crate::stored::Object;

/// Gives the points of `pattern` the counts that were edited, and returns the value for [`COUNTS`](crate::keys::COUNTS).
pub(crate) fn keep_edits(pattern: &mut Pattern, destination: &Destination) -> Value {
    let mut records = Object::new();
    for point in &mut pattern.points {
        let counts = Vec::from_iter(occurrences(point).into_iter().map(|(model, it)| (model.to_owned(), it)));
        let by_model = counts.into_iter().filter_map(|(model, count)| {
            let record = keep_edit(point, &model, count, destination).or(count.map(Value::from))?;
            Some((model, record))
        });
        let by_model = Object::from_iter(by_model);
        records.extend((!by_model.is_empty()).then(|| (point.id.clone(), by_model.into())));
    }
    records.into()
}

/// `arrived` is the count that came through the stages. Gives the record of an edit, if there is one.
fn keep_edit(
    point: &mut Point,
    model: &str,
    arrived: Option<u64>,
    destination: &Destination,
) -> Option<Value> {
    let stored = point.stored_as.iter().filter_map(|(folder, id)| {
        Some((folder, id, destination.inventory.get(folder)?.counts.get(id, model)?))
    });
    // The count of one point says nothing about the sum of several that are joined.
    let [(folder, id, count)] = Vec::from_iter(stored)[..] else { return None };
    let entries =
        manifest::entries_of(destination.manifest.get("models").map_or(&Value::Null, |all| &all[model]));
    let entered: Vec<Option<u64>> = (entries
        .filter(|entry| entry["dir"] == **folder && entry["point"] == **id))
    .map(|entry| to_integer(&entry["occurrences"]))
    .collect();
    let in_manifest = entered.iter().copied().reduce(|sum, more| Some(sum?.saturating_add(more?))).flatten();

    let changed = [count.listed, in_manifest].into_iter().flatten().find(|&it| Some(it) != count.written);
    let edited = changed.or(count.written.filter(|&it| Some(it) != count.captured))?;
    // A model that is not captured again arrives with the stored count.
    let is_stored = arrived == if destination.public.is_some() { count.listed } else { in_manifest };
    let captured = if is_stored { count.captured } else { arrived };

    let origins = point.records.iter_mut().filter_map(|record| record.origin.as_mut());
    let origins = Vec::from_iter(origins.filter(|origin| origin.model == model));
    let keeps_shares = in_manifest == Some(edited) && entered.len() == origins.len();
    for (at, origin) in origins.into_iter().enumerate() {
        origin.occurrences = if keeps_shares { entered[at] } else { Some(if at == 0 { edited } else { 0 }) };
    }
    Some(if captured == Some(edited) {
        edited.into()
    } else {
        json!({"captured": captured, "edited": edited})
    })
}
