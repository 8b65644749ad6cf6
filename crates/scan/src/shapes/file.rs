//! Reading a shapes file in any of its forms.

use recanon_ir::stage::InputSource;
use recanon_ir::{Diagnostic, Inputs};
use serde_json::Value;

use super::{Bindings, ListedPoint, symbolic, text, verbose};
use crate::folder_files::File;
use crate::{entry, files};

pub(crate) fn read((path, bytes): File, bindings: &Bindings) -> Vec<Result<ListedPoint, Diagnostic>> {
    let points = if path.extension().is_some_and(|extension| extension == "txt") {
        bytes.and_then(|bytes| Ok(text::points(&files::text_of(&path, &bytes)?)))
    } else {
        bytes.and_then(|bytes| Ok(json_points(&files::json_of(&path, &bytes)?, bindings)))
    };
    match points {
        Ok(points) => {
            points.into_iter().map(|point| point.map_err(|cause| Diagnostic::error(&path, cause))).collect()
        }
        Err(unreadable) => vec![Err(unreadable)],
    }
}

fn json_points(file: &Value, bindings: &Bindings) -> Vec<Result<ListedPoint, String>> {
    if let Some(points) = file["points"].as_array() {
        let read = |(position, point): (usize, &Value)| {
            let name = point["shape_hash"].as_str().map_or(position.to_string(), String::from);
            json_point(point, file, bindings).map_err(|cause| format!("point {name:.64}: {cause}"))
        };
        return points.iter().enumerate().map(read).collect();
    }
    let Some(configs) = file["configs"].as_object() else {
        return vec![Err("there is no `points` list".into())];
    };
    let read = |(label, config): (&String, &Value)| match verbose::entries(config)
        .and_then(|entries| compact_inputs(&entries, config))
    {
        Ok(inputs) => Ok(ListedPoint::labelled(label, InputSource::Specs(inputs))),
        Err(cause) => Err(format!("config {label:.64}: {cause}")),
    };
    configs.iter().map(read).collect()
}

fn json_point(point: &Value, file: &Value, bindings: &Bindings) -> Result<ListedPoint, String> {
    let inputs = inputs_of(point, file, bindings)?.ok_or("it has neither `inputs` nor a `signature`")?;
    let mut listed = ListedPoint::new(entry::hash(point, "shape_hash")?, inputs);
    listed.added = point["added"] == true;
    listed.models = match &point["models"] {
        Value::Object(models) => {
            let usage =
                |(model, usage): (&String, &Value)| Ok((model.clone(), entry::count(usage, "occurrences")?));
            Some(models.iter().map(usage).collect::<Result<_, String>>()?)
        }
        list @ Value::Array(_) => Some(entry::strings(list).into_iter().map(|model| (model, None)).collect()),
        _ => None,
    };
    Ok(listed)
}

/// The inputs of a point or of an index entry. `file` holds the table of symbols.
pub(crate) fn inputs_of(
    point: &Value,
    file: &Value,
    bindings: &Bindings,
) -> Result<Option<InputSource>, String> {
    let entries = match &point["inputs"] {
        Value::Array(entries) => symbolic::bind(entries, point, file, bindings)?,
        Value::Null => {
            return Ok(point["signature"].as_str().map(|text| InputSource::Signature(text.into())));
        }
        _ => return Err("its `inputs` are not a list".into()),
    };
    compact_inputs(&entries, point).map(|inputs| Some(InputSource::Specs(inputs)))
}

fn compact_inputs(entries: &[Value], point: &Value) -> Result<Inputs, String> {
    let sizes =
        point["alias_group_nbytes"].as_array().into_iter().flatten().map(recanon_ir::json::to_integer);
    let sizes = sizes.collect::<Option<_>>().ok_or("its `alias_group_nbytes` are not sizes")?;
    Inputs::from_json(entries, sizes).map_err(|error| error.to_string())
}
