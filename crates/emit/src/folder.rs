//! What has to change in one pattern's folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use recanon_ir::stage::Pattern;
use recanon_ir::{Graph, Param, json};
use serde_json::{Value, json};

use crate::carry::{self, Corpora};
use crate::destination::Destination;
use crate::inventory::Author;
use crate::render::{self, shapes_json, shapes_txt};
use crate::report::PatternReport;
use crate::{EmitError, count_edits, keys, meta, stored};

pub(crate) struct FolderPlan {
    /// Those that differ from what is stored, by path below the root.
    pub(crate) files: Vec<(PathBuf, String)>,
    /// A file that `files` would overwrite, and that is damaged or not ours.
    pub(crate) overwrites: Option<PathBuf>,
    pub(crate) report: PatternReport,
}

pub(crate) fn plan(
    pattern: &mut Pattern,
    destination: &Destination,
    corpora: &Corpora,
) -> Result<FolderPlan, EmitError> {
    let written_counts = count_edits::keep_edits(pattern, destination);
    let pattern = &*pattern;
    let Destination { root, inventory, options, .. } = destination;
    let folder = Path::new("canonical").join(&pattern.name);
    if Path::new(&pattern.name).file_name().is_none_or(|name| name != pattern.name.as_str()) {
        return Err(EmitError::refused(root.join(folder), "not a name for a folder"));
    }
    // A folder that is renamed brings its unknown keys along.
    let stored = inventory.get(&pattern.name);
    let old_name = if stored.is_some() { Some(&pattern.name) } else { pattern.replaces.first() };
    let mut damaged = None;
    let [old_meta, old_shapes] = ["meta.json", "shapes.json"]
        .map(|file| {
            let path = root.join("canonical").join(old_name?).join(file);
            stored::object(&path).map_err(|_| damaged = Some(path)).ok()
        })
        .map(Option::unwrap_or_default);
    let models: BTreeSet<&str> =
        pattern.points.iter().flat_map(|point| shapes_json::occurrences(point).into_keys()).collect();
    let mut shapes = shapes_json::value(pattern, old_name, &old_shapes);

    let mut files = Vec::new();
    let mut meta = Value::from(old_meta.clone());
    if let Some(graph) = &pattern.graph {
        let repro = render::repro(pattern, graph, destination.layout());
        meta = meta::value(pattern, graph, &models, &repro, &old_meta);
        if stored.is_some_and(|stored| stored.has_oracle)
            && old_meta.get("parameters_digest") != meta.get("parameters_digest")
        {
            return Err(EmitError::refused(
                root.join(folder),
                "its oracle.py was written for other parameters; move that away first",
            ));
        }
        files.push(("repro.py", repro));
    }
    if meta.get("repro_digest").is_some() {
        meta[keys::COUNTS] = written_counts;
    }
    carry::keys::of_pattern(pattern, (root, old_name), corpora, [&mut meta, &mut shapes]);
    if pattern.graph.is_some()
        || (shapes.as_object(), meta.as_object()) != (Some(&old_shapes), Some(&old_meta))
    {
        (meta["n_models"], meta["models"]) = (models.len().into(), json!(models));
        let keeps_list = stored.is_some_and(|stored| stored.has_edited_list) && !options.force;
        if !keeps_list
            && (pattern.graph.is_some() || stored.is_some_and(|stored| stored.author != Author::Other))
        {
            let list = shapes_txt::text(pattern);
            meta["shapes_txt_digest"] = stored::digest(list.as_bytes()).into();
            files.push(("shapes.txt", list));
        }
        files.push(("meta.json", meta::text(meta)));
        files.push(("shapes.json", shapes_json::text(&shapes)));
    }

    let is_stored = |path: &Path, text: &str| {
        stored.is_some()
            && stored::bytes(&root.join(path)).is_ok_and(|old| old.as_deref() == Some(text.as_bytes()))
    };
    let files: Vec<_> = files
        .into_iter()
        .map(|(name, text)| (folder.join(name), text))
        .filter(|(path, text)| !is_stored(path, text))
        .collect();
    let is_others = stored.is_some_and(|stored| stored.author != Author::Recanon);
    let is_program = |path: &Path| {
        path.ends_with("repro.py") || (pattern.graph.is_some() && path.ends_with("shapes.json"))
    };
    let overwrites = files
        .iter()
        .filter(|(path, _)| is_others && is_program(path))
        .min()
        .map(|(path, _)| root.join(path))
        .or(damaged);

    let old_points = shapes_json::stored_points(&old_shapes);
    let kept = pattern
        .points
        .iter()
        .filter(|point| shapes_json::stored_point(&old_points, old_name, point).is_some())
        .count();
    let report = PatternReport {
        name: pattern.name.clone(),
        models: models.len(),
        points: pattern.points.len(),
        captures: pattern.points.iter().map(|point| point.records.len()).sum(),
        lifted: pattern
            .graph
            .iter()
            .flat_map(Graph::params)
            .filter(|param| param.name.starts_with(Param::LIFTED_PREFIX))
            .count(),
        split_from: pattern.split.then(|| pattern.pattern_hash.clone()),
        new: old_name.is_none(),
        changed: !files.is_empty(),
        points_added: pattern.points.len() - kept,
        points_removed: old_points.len().saturating_sub(kept),
        points_unused: pattern.points.iter().filter(|point| point.records.is_empty()).count(),
    };
    Ok(FolderPlan { files, overwrites, report })
}

/// The files that take the models that `leave` from a folder that stays although its points did not arrive.
pub(crate) fn release(root: &Path, name: &str, leave: &dyn Fn(&str) -> bool) -> Vec<(PathBuf, String)> {
    let folder = Path::new("canonical").join(name);
    let rewrite = |file: &str, change: &dyn Fn(&mut Value), text: fn(&Value) -> String| {
        let old =
            Value::from(stored::object(&root.join(&folder).join(file)).ok().filter(|old| !old.is_empty())?);
        let mut new = old.clone();
        change(&mut new);
        (new != old).then(|| (folder.join(file), text(&new)))
    };
    let retain = |models: &mut Value| match models {
        Value::Array(names) => names.retain(|name| !name.as_str().is_some_and(leave)),
        Value::Object(usages) => usages.retain(|name, _| !leave(name)),
        _ => {}
    };
    let of_meta = |meta: &mut Value| {
        let Some(models) = meta.get_mut("models") else { return };
        let before = models.clone();
        retain(models);
        if *models != before {
            meta["n_models"] = models.as_array().map_or(0, Vec::len).into();
        }
    };
    let of_shapes = |shapes: &mut Value| {
        let points = shapes.get_mut("points").and_then(Value::as_array_mut).into_iter().flatten();
        points.filter_map(|point| point.get_mut("models")).for_each(retain);
    };
    rewrite("meta.json", &of_meta, json::to_pretty)
        .into_iter()
        .chain(rewrite("shapes.json", &of_shapes, shapes_json::text))
        .collect()
}
