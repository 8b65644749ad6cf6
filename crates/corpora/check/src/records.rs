//! Whether the manifests, `meta.json` and `shapes.json` agree with each other and with the program.

use std::collections::BTreeSet;

use recanon_ir::Severity;
use recanon_scan::{Manifests, PatternFolder};

use crate::finding::{Code, Findings};
use crate::pattern::Pattern;

pub(crate) fn check_points(folder: &PatternFolder, manifests: &Manifests, findings: &mut Findings) {
    let listing: BTreeSet<&String> = manifests.users_of(folder).collect();
    let (mut ids, mut users) = (BTreeSet::new(), BTreeSet::new());
    for point in &folder.points {
        let (Some(id), Some(models)) = (point.id.as_deref(), &point.models) else { continue };
        if !ids.insert(id) {
            findings.error(Code::DuplicatePoint, Some(id), "more than one point has this shape_hash");
            continue;
        }
        let named: BTreeSet<&String> = models.iter().map(|(model, _)| model).collect();
        let entries = manifests.entries.get(&(folder.name.clone(), id.into())).into_iter().flatten();
        let entered: BTreeSet<&String> =
            entries.filter_map(|record| Some(&record.origin.as_ref()?.model)).collect();
        for model in named.difference(if manifests.names_points { &entered } else { &listing }) {
            findings.error(
                Code::ManifestMismatch,
                Some(id),
                format!("the point names `{model}`, whose manifest does not list it"),
            );
        }
        for model in entered.difference(&named) {
            findings.error(
                Code::ManifestMismatch,
                Some(id),
                format!("the manifest gives the point to `{model}`, but shapes.json does not"),
            );
        }
        if named.is_empty() && entered.is_empty() {
            findings.warning(Code::Unused, Some(id), "no model uses this point");
        }
        users.extend(named);
    }
    if ids.len() < folder.points.len() || !folder.diagnostics.is_empty() {
        return;
    }
    for model in manifests.users.get(folder.id()).into_iter().flatten().filter(|model| !users.contains(model))
    {
        findings.error(
            Code::ManifestMismatch,
            None,
            format!("the manifest of `{model}` lists the pattern, but no point names that model"),
        );
    }
    if folder.models.iter().collect::<BTreeSet<_>>() != users {
        // The public tools let this list go stale, and never rely on it.
        let severity = if folder.structure_hash.is_some() { Severity::Error } else { Severity::Warning };
        findings.add(
            severity,
            Code::MetaMismatch,
            None,
            format!("meta.json lists the models {:?}, but the points name {users:?}", folder.models),
        );
    }
}

pub(crate) fn check_meta(folder: &PatternFolder, structure_hash: Option<&str>, findings: &mut Findings) {
    if !folder.path.join("meta.json").exists() {
        return findings.error(Code::MetaMismatch, None, "there is no meta.json");
    }
    // A folder with someone's own files keeps its name when the grouping changes.
    let is_regrouped = folder
        .structure_hash
        .as_ref()
        .is_some_and(|hash| folder.name.contains(hash) || folder.pattern_hash.as_ref() == Some(hash));
    if let Some(hash) =
        folder.pattern_hash.as_ref().filter(|hash| !is_regrouped && !folder.name.contains(hash.as_str()))
    {
        findings.error(
            Code::MetaMismatch,
            None,
            format!("the pattern_hash {hash} of meta.json is not in the folder's name"),
        );
    }
    if let Some(count) = folder.model_count.filter(|&count| count != folder.models.len() as u64) {
        findings.error(
            Code::MetaMismatch,
            None,
            format!("meta.json has n_models {count}, but lists {}", folder.models.len()),
        );
    }
    if let Some((written, found)) =
        folder.structure_hash.as_deref().zip(structure_hash).filter(|(written, found)| written != found)
    {
        findings.error(
            Code::MetaMismatch,
            None,
            format!("meta.json has the structure_hash {written}, but repro.py has {found}"),
        );
    }
}

/// Only a folder from the public v3 tools is sure to be named by these hashes.
pub(crate) fn check_hashes(folder: &PatternFolder, pattern: &Pattern, findings: &mut Findings) {
    if folder.structure_hash.is_some() || folder.points.iter().any(|point| point.models.is_none()) {
        return;
    }
    let computed =
        pattern.points.first().and_then(|first| recanon_group::pattern_hash(&pattern.graph, &first.inputs));
    if let Some(computed) = computed.filter(|computed| folder.pattern_hash.as_ref() != Some(computed)) {
        findings.warning(Code::HashMismatch, None, format!("the graph has the pattern hash {computed}"));
    }
    for point in pattern.points.iter().filter(|point| !folder.points[point.position].added) {
        let computed = recanon_group::shape_hash(&point.inputs);
        if computed != point.name {
            findings.warning(
                Code::HashMismatch,
                Some(&point.name),
                format!("the inputs have the shape hash {computed}"),
            );
        }
    }
}

/// What the manifests name and the corpus lacks.
pub(crate) fn check_missing(folders: &[&PatternFolder], manifests: &Manifests, findings: &mut Findings) {
    for ((dir, point), records) in &manifests.entries {
        let folder = folders.binary_search_by(|folder| folder.name.cmp(dir)).ok().map(|index| folders[index]);
        let missing = match folder {
            None => "folder",
            Some(folder)
                if folder.diagnostics.is_empty()
                    && folder.points.iter().all(|listed| listed.id.as_ref() != Some(point)) =>
            {
                "point"
            }
            Some(_) => continue,
        };
        findings.dir = Some(dir.clone());
        for origin in records.iter().filter_map(|record| record.origin.as_ref()) {
            findings.error(
                Code::ManifestMismatch,
                Some(point),
                format!("`{}` uses it, but there is no such {missing}", origin.model),
            );
        }
    }
    findings.dir = None;
    let known: BTreeSet<&str> = folders
        .iter()
        .flat_map(|folder| [Some(folder.id()), folder.pattern_hash.as_deref()])
        .flatten()
        .collect();
    for (hash, models) in manifests.users.iter().filter(|(hash, _)| !known.contains(hash.as_str())) {
        models.iter().for_each(|model| {
            findings.error(
                Code::ManifestMismatch,
                None,
                format!("`{model}` lists the pattern {hash}, which has no folder"),
            )
        });
    }
}
