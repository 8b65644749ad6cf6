//! What has to change in one pattern's folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use recanon_ir::limits::FORMAT_VERSION;
use recanon_ir::stage::Pattern;
use recanon_ir::{Graph, Param, json};
use serde_json::{Value, json};

use crate::inventory::{Author, Inventory};
use crate::render::{self, shapes_json, shapes_txt};
use crate::report::PatternReport;
use crate::stored::{self, Object, overlay};
use crate::{EmitError, Layout};

pub(crate) struct FolderPlan {
    /// Those that differ from what is stored, by path below the root.
    pub(crate) files: Vec<(PathBuf, String)>,
    /// A file that `files` would overwrite, and that is damaged or not ours.
    pub(crate) overwrites: Option<PathBuf>,
    pub(crate) report: PatternReport,
}

pub(crate) fn plan(
    pattern: &Pattern,
    root: &Path,
    layout: Layout,
    inventory: &Inventory,
) -> Result<FolderPlan, EmitError> {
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
    let shapes = shapes_json::value(pattern, &old_shapes);

    let mut files = Vec::new();
    if let Some(graph) = &pattern.graph {
        let repro = render::repro(pattern, graph, layout);
        let meta = meta(pattern, graph, &models, &repro);
        if stored.is_some_and(|stored| stored.has_oracle)
            && old_meta.get("parameters_digest") != meta.get("parameters_digest")
        {
            return Err(EmitError::refused(
                root.join(folder),
                "its oracle.py was written for other parameters; move that away first",
            ));
        }
        files.push(("meta.json", json::to_pretty(&overlay(Some(&old_meta), meta, &["other_comments"]))));
        files.push(("repro.py", repro));
    } else if shapes.as_object() != Some(&old_shapes) {
        let mut meta: Object = old_meta;
        meta.extend([("n_models".into(), models.len().into()), ("models".into(), json!(models))]);
        files.push(("meta.json", json::to_pretty(&meta.into())));
    }
    if !files.is_empty() {
        files.push(("shapes.json", shapes_json::text(&shapes)));
        if pattern.graph.is_some() || stored.is_some_and(|stored| stored.author != Author::Other) {
            files.push(("shapes.txt", shapes_txt::text(pattern)));
        }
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
    let kept =
        pattern.points.iter().filter(|point| shapes_json::stored_point(&old_points, point).is_some()).count();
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

/// The files that take every model from a folder that stays although the manifest no longer names it.
pub(crate) fn release(root: &Path, name: &str) -> Vec<(PathBuf, String)> {
    let folder = Path::new("canonical").join(name);
    let rewrite = |file: &str, change: fn(&mut Value), text: fn(&Value) -> String| {
        let old =
            Value::from(stored::object(&root.join(&folder).join(file)).ok().filter(|old| !old.is_empty())?);
        let mut new = old.clone();
        change(&mut new);
        (new != old).then(|| (folder.join(file), text(&new)))
    };
    let of_meta = |meta: &mut Value| (meta["n_models"], meta["models"]) = (json!(0), json!([]));
    let of_shapes = |shapes: &mut Value| {
        let points = shapes.get_mut("points").and_then(Value::as_array_mut).into_iter().flatten();
        points.filter_map(|point| point.get_mut("models")).for_each(|models| *models = json!({}));
    };
    rewrite("meta.json", of_meta, json::to_pretty)
        .into_iter()
        .chain(rewrite("shapes.json", of_shapes, shapes_json::text))
        .collect()
}

fn meta(pattern: &Pattern, graph: &Graph, models: &BTreeSet<&str>, repro: &str) -> Value {
    let parameters: Vec<&str> = graph.params().iter().map(|param| param.name.as_str()).collect();
    let mut meta = json!({
    "pattern_hash": pattern.pattern_hash,
            "kind": pattern.description.kind,
            "reduction_types": pattern.description.reduction_types,
            "n_ops": pattern.description.n_ops,
            "origin_ops": pattern.description.origin_ops,
            "n_models": models.len(),
            "models": models,
            "structure_hash": pattern.structure_hash,
            "format_version": FORMAT_VERSION,
            "repro_digest": stored::digest(repro.as_bytes()),
            "parameters_digest": stored::digest(format!("{} {parameters:?}", pattern.structure_hash).as_bytes()),
    });
    if !pattern.other_comments.is_empty() {
        meta["other_comments"] = json!(pattern.other_comments);
    }
    meta
}
