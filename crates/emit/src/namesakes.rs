//! Whether a model that arrives is the stored one of that name, captured again, or another.

use std::collections::{BTreeMap, BTreeSet};

use recanon_ir::folder::id;
use recanon_ir::stage::Pattern;

use crate::{Writer, manifest};

/// With fewer patterns than this, having none in common says nothing.
const TELLING_PATTERNS: usize = 3;

/// What the models that arrive use.
#[derive(Default)]
pub(crate) struct Uses(BTreeMap<String, Use>);

#[derive(Default)]
struct Use {
    /// As the manifests name them: by recorded hash, or in the public layout by the end of the folder's name.
    patterns: BTreeSet<String>,
    /// The stored folders and points.
    stored: BTreeSet<(String, String)>,
}

impl Uses {
    pub(crate) fn add(&mut self, writer: &Writer, pattern: &Pattern) {
        for point in &pattern.points {
            for (record, origin) in point.records.iter().filter_map(|it| Some((it, it.origin.as_ref()?))) {
                let used = self.0.entry(origin.model.clone()).or_default();
                used.stored.extend(point.stored_as.iter().cloned());
                used.patterns.extend(match writer.public {
                    Some(_) => Some(id(&pattern.name).into()),
                    None => record.pattern_hash.clone(),
                });
            }
        }
    }

    /// Why `model`, from `source`, must not take the place of the stored one. Nothing if that loses no point.
    pub(crate) fn objection(&self, writer: &Writer, model: &str, source: Option<&str>) -> Option<String> {
        let nothing = Use::default();
        let new = self.0.get(model).unwrap_or(&nothing);
        let (old, loses_points) = match &writer.public {
            Some(manifests) => {
                let users = writer
                    .inventory
                    .iter()
                    .flat_map(|(name, folder)| folder.points_of(model).map(move |it| (name, it)));
                let loses =
                    { users }.any(|(name, point)| !new.stored.contains(&(name.clone(), point.clone())));
                (manifests.patterns_of(model), loses)
            }
            None => {
                let entries =
                    Vec::from_iter(manifest::entries_of(writer.manifest.get("models")?.get(model)?));
                let is_lost = |entry: &&serde_json::Value| {
                    let [dir, point] =
                        ["dir", "point"].map(|key| entry[key].as_str().unwrap_or_default().to_owned());
                    !new.stored.contains(&(dir, point))
                };
                (
                    entries.iter().filter_map(|entry| entry["pattern_hash"].as_str()).collect(),
                    entries.iter().any(is_lost),
                )
            }
        };
        let shared = old.iter().filter(|&&pattern| new.patterns.contains(pattern)).count();
        match writer.source_of(model) {
            _ if !loses_points => None,
            Some(stored) => (source != Some(stored)).then(|| "was captured from another source".into()),
            // Unrelated models share a few simple patterns, and two captures of one model most of theirs.
            None => (old.len() >= TELLING_PATTERNS && 4 * shared < old.len().min(new.patterns.len()))
                .then(|| format!("has only {shared} of its {} patterns in common with this one", old.len())),
        }
    }
}
