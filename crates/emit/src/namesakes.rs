//! Whether a model that arrives is the stored one of that name, captured again, or another.

use std::collections::{BTreeMap, BTreeSet};

use recanon_ir::folder::id;
use recanon_ir::stage::Pattern;

use crate::destination::Destination;
use crate::manifest;

/// With fewer patterns than this, one edit of a model can change them all.
const TELLING_PATTERNS: usize = 3;

/// What each model that arrives uses.
#[derive(Default)]
pub(crate) struct Uses(BTreeMap<String, Use>);

#[derive(Default)]
struct Use {
    /// As the manifests name them: by recorded hash, or in the public layout by the end of the folder's name.
    patterns: BTreeSet<String>,
    /// The recorded hashes of their inputs.
    shapes: BTreeSet<String>,
    /// The stored folders and points.
    stored: BTreeSet<(String, String)>,
}

impl Uses {
    pub(crate) fn add(&mut self, destination: &Destination, pattern: &Pattern) {
        for point in &pattern.points {
            for (record, origin) in point.records.iter().filter_map(|it| Some((it, it.origin.as_ref()?))) {
                let used = self.0.entry(origin.model.clone()).or_default();
                used.stored.extend(point.stored_as.iter().cloned());
                used.shapes.extend(record.shape_hash.clone());
                used.patterns.extend(match destination.public {
                    Some(_) => Some(id(&pattern.name).into()),
                    None => record.pattern_hash.clone(),
                });
            }
        }
    }

    /// Why `model`, from `source`, must not take the place of the stored one. Nothing if that loses no point.
    pub(crate) fn objection(
        &self,
        destination: &Destination,
        model: &str,
        source: Option<&str>,
    ) -> Option<String> {
        let nothing = Use::default();
        let new = self.0.get(model).unwrap_or(&nothing);
        let old = Use::stored(destination, model);
        if old.stored.is_subset(&new.stored) {
            return None;
        }
        if let Some(stored) = destination.source_of(model) {
            let is_same =
                |new: &str| new.split('@').next() == stored.split('@').next() && is_same_project(stored, new);
            return (!source.is_some_and(is_same)).then(|| "was captured from another source".into());
        }
        // Unrelated models share a few simple patterns, and two captures of one model most of theirs.
        let (count, shared) = (old.patterns.len(), old.patterns.intersection(&new.patterns).count());
        if count >= TELLING_PATTERNS && 4 * shared < count.min(new.patterns.len()) {
            return Some(format!("has only {shared} of its {count} patterns in common with this one"));
        }
        // So do the models of one family, but at other sizes.
        let (count, shared) = (old.shapes.len(), old.shapes.intersection(&new.shapes).count());
        (2 * shared < count && !new.shapes.is_empty())
            .then(|| format!("has only {shared} of its {count} input shapes in common with this one"))
    }
}

/// Whether two `source` records may be of one project. Each ends in marks of it, each after an `@`, and one that they
/// share is enough.
pub fn is_same_project(a: &str, b: &str) -> bool {
    !(a.contains('@') || b.contains('@')) || a.split('@').zip(b.split('@')).skip(1).any(|(a, b)| a == b)
}

impl Use {
    fn stored(destination: &Destination, model: &str) -> Use {
        let mut used = Use::default();
        if let Some(manifests) = &destination.public {
            used.patterns = manifests.patterns_of(model).into_iter().map(String::from).collect();
            for (name, folder) in &destination.inventory {
                used.shapes.extend(folder.points_of(model).cloned());
                used.stored.extend(folder.points_of(model).map(|point| (name.clone(), point.clone())));
            }
        }
        let listing = destination.manifest.get("models").and_then(|models| models.get(model));
        for entry in listing.into_iter().flat_map(manifest::entries_of) {
            let text = |key: &str| entry[key].as_str().map(String::from);
            used.patterns.extend(text("pattern_hash"));
            used.shapes.extend(text("shape_hash"));
            used.stored.insert((text("dir").unwrap_or_default(), text("point").unwrap_or_default()));
        }
        used
    }
}
