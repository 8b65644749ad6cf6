//! `meta.json`, whose digests tell what a person has changed since it was written.

use std::collections::BTreeSet;

use recanon_ir::Graph;
use recanon_ir::limits::FORMAT_VERSION;
use recanon_ir::stage::Pattern;
use serde_json::{Value, json};

use crate::keys::{DESCRIPTION, META};
use crate::stored::{self, Object, overlay};

pub(crate) fn value(
    pattern: &Pattern,
    graph: &Graph,
    models: &BTreeSet<&str>,
    repro: &str,
    old: &Object,
) -> Value {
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
    meta["description_digest"] = description_digest(|key| meta.get(key)).into();
    if has_edited_description(old) {
        for key in DESCRIPTION.into_iter().chain(["description_digest"]) {
            meta[key] = old.get(key).cloned().unwrap_or_default();
        }
    }
    let digests =
        pattern.points.iter().filter_map(|point| Some((point.id.clone(), point.digest.clone()?.into())));
    let digests = Object::from_iter(digests);
    if !digests.is_empty() {
        meta["point_digests"] = digests.into();
    }
    if !pattern.other_comments.is_empty() {
        meta["other_comments"] = json!(pattern.other_comments);
    }
    overlay(Some(old), meta, &["point_digests", "other_comments"])
}

fn has_edited_description(meta: &Object) -> bool {
    meta.get("description_digest").is_some_and(|written| *written != description_digest(|key| meta.get(key)))
}

fn description_digest<'a>(value_of: impl Fn(&str) -> Option<&'a Value>) -> String {
    stored::digest(json!(DESCRIPTION.map(value_of)).to_string().as_bytes())
}

/// Whether a person has changed this `shapes.txt`. Without a digest, only a line of another form shows that.
pub(crate) fn has_edited_list(meta: &Object, text: &[u8]) -> bool {
    match meta.get("shapes_txt_digest") {
        Some(written) => *written != stored::digest(text),
        None => String::from_utf8_lossy(text)
            .lines()
            .any(|line| line.rsplit_once("  # cnt: ").is_none_or(|(_, count)| count.parse::<u64>().is_err())),
    }
}

/// With recanon's keys first if it wrote the folder, so that the bytes do not depend on when each was added.
pub(crate) fn text(mut meta: Value) -> String {
    if let Some(keys) = meta.as_object_mut().filter(|keys| keys.contains_key("repro_digest")) {
        let (mut own, others): (Vec<_>, Vec<_>) =
            std::mem::take(keys).into_iter().partition(|(key, _)| META.contains(&key.as_str()));
        own.sort_by_key(|(key, _)| META.iter().position(|known| known == key));
        keys.extend(own.into_iter().chain(others));
    }
    recanon_ir::json::to_pretty(&meta)
}
