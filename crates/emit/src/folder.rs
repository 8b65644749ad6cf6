//! What has to change in one pattern's folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use recanon_ir::limits::FORMAT_VERSION;
use recanon_ir::stage::Pattern;
use recanon_ir::{Graph, Param, json};
use serde_json::{Value, json};

use crate::inventory::{Author, StoredFolder};
use crate::render::{self, shapes_json, shapes_txt};
use crate::report::PatternReport;
use crate::stored::{self, Object, overlay};
use crate::{EmitError, Layout};

pub(crate) struct FolderPlan {
    /// Those that differ from what is stored, by path below the root.
    pub(crate) files: Vec<(PathBuf, String)>,
    /// The `repro.py`, if it is among `files` and is not ours to overwrite.
    pub(crate) overwrites: Option<PathBuf>,
    pub(crate) report: PatternReport,
}

pub(crate) fn plan(
    pattern: &Pattern,
    root: &Path,
    layout: Layout,
    stored: Option<&StoredFolder>,
) -> Result<FolderPlan, EmitError> {
    let folder = Path::new("canonical").join(&pattern.name);
    if Path::new(&pattern.name).file_name().is_none_or(|name| name != pattern.name.as_str()) {
        return Err(EmitError::refused(root.join(folder), "not a name for a folder"));
    }
    // A folder that is renamed brings its unknown keys along. A file that is damaged has none to bring.
    let old_name = if stored.is_some() { Some(&pattern.name) } else { pattern.replaces.first() };
    let old = |file| {
        old_name
            .and_then(|name| stored::object(&root.join("canonical").join(name).join(file)).ok())
            .unwrap_or_default()
    };
    let (old_meta, old_shapes) = (old("meta.json"), old("shapes.json"));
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
        files.push(("meta.json", json::to_pretty(&overlay(Some(&old_meta), meta, &[]))));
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
    let overwrites = files
        .iter()
        .find(|(path, _)| is_others && path.ends_with("repro.py"))
        .map(|(path, _)| root.join(path));

    let old_points = shapes_json::stored_points(&old_shapes);
    let kept = pattern.points.iter().filter(|point| old_points.contains_key(point.id.as_str())).count();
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

fn meta(pattern: &Pattern, graph: &Graph, models: &BTreeSet<&str>, repro: &str) -> Value {
    let parameters: Vec<&str> = graph.params().iter().map(|param| param.name.as_str()).collect();
    json!({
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
        "parameters_digest": stored::digest(parameters.join(",").as_bytes()),
    })
}
