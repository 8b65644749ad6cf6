//! `manifest.json` in our layout: for each model, the folder and point of each of its captures.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use recanon_ir::folder;
use recanon_ir::limits::FORMAT_VERSION;
use recanon_ir::stage::{GroupBy, Origin, Pattern};
use serde_json::{Value, json};

use crate::carry::keys::{self as carried, Manifests};
use crate::keys;
use crate::stored::{Object, overlay};

/// The models that arrive, each with what it was captured from.
pub(crate) type Arrivals = BTreeMap<String, Option<String>>;

/// The entries of each model, as patterns arrive.
#[derive(Default)]
pub(crate) struct Entries(BTreeMap<String, Vec<(Origin, Value)>>);

pub(crate) fn models_of(manifest: &Object) -> impl Iterator<Item = (&String, &Value)> {
    manifest.get("models").and_then(Value::as_object).into_iter().flatten()
}

pub(crate) fn entries_of(listing: &Value) -> impl Iterator<Item = &Value> {
    listing["repros"].as_array().into_iter().flatten()
}

/// The models of a v2 manifest.
pub(crate) fn without_points(manifest: &Object) -> impl Iterator<Item = &String> {
    let lacks_points = |listing| entries_of(listing).any(|entry| entry["point"].is_null());
    models_of(manifest).filter(move |(_, listing)| lacks_points(listing)).map(|(model, _)| model)
}

/// Makes each `dir` the bare name of its folder.
pub(crate) fn tidy_dirs(manifest: &mut Object) {
    let listings = manifest.get_mut("models").and_then(Value::as_object_mut).into_iter().flatten();
    for entry in listings.filter_map(|(_, listing)| listing.get_mut("repros")?.as_array_mut()).flatten() {
        if let Some(Value::String(dir)) = entry.get_mut("dir") {
            *dir = folder::name_in(dir).into();
        }
    }
}

impl Entries {
    pub(crate) fn add(&mut self, pattern: &Pattern) {
        for (point, record) in
            pattern.points.iter().flat_map(|point| point.records.iter().map(move |record| (point, record)))
        {
            let Some(origin) = &record.origin else { continue };
            let mut entry = json!({
                "pattern_hash": record.pattern_hash,
                "shape_hash": record.shape_hash,
                "region_index": origin.region_index,
                "original_file": origin.file,
                "dir": pattern.name,
                "point": point.id,
            });
            if let Some(occurrences) = origin.occurrences {
                entry["occurrences"] = occurrences.into();
            }
            self.0.entry(origin.model.clone()).or_default().push((origin.clone(), entry));
        }
    }

    /// For each model, the folders that it uses.
    pub(crate) fn folders(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let folders = self.0.iter().map(|(model, entries)| {
            (model.as_str(), entries.iter().filter_map(|(_, entry)| entry["dir"].as_str()).collect())
        });
        folders.collect()
    }

    /// Keeps the stored entries that did not come through the stages, of each model that `is_kept`:
    /// their folder could not be read, or lacks their point.
    pub(crate) fn keep_unseen(&mut self, old: &Object, is_kept: impl Fn(&str) -> bool) {
        for (model, listing) in models_of(old).filter(|(model, _)| is_kept(model)) {
            let entries = self.0.entry(model.clone()).or_default();
            let seen: BTreeSet<usize> = entries.iter().map(|(origin, _)| origin.position).collect();
            for (position, entry) in
                entries_of(listing).enumerate().filter(|(position, _)| !seen.contains(position))
            {
                let mut origin = Origin::default();
                (origin.model, origin.position) = (model.clone(), position);
                entries.push((origin, entry.clone()));
            }
        }
    }

    pub(crate) fn into_manifest(
        mut self,
        old: &Object,
        models: &Arrivals,
        carried: &Manifests,
        group_by: GroupBy,
        harness_digest: &str,
    ) -> Value {
        models.keys().for_each(|model| _ = self.0.entry(model.clone()).or_default());
        let listings = self.0.into_iter().map(|(model, mut entries)| {
            let old = old.get("models").map_or(&Value::Null, |models| &models[&model]);
            let by_file: HashMap<_, _> =
                entries_of(old).map(|entry| (entry["original_file"].as_str(), entry)).collect();
            let place = |entry: &Value| format!("{}@{}", entry["dir"], entry["point"]);
            let by_place: HashMap<_, _> = entries_of(old).map(|entry| (place(entry), entry)).collect();
            let theirs = carried.listings.get(&model);
            entries.sort_by(|(a, _), (b, _)| a.cmp(b));
            let entries = entries.into_iter().map(|(origin, entry)| {
                // A recapture may number its files anew.
                let same_file = by_file.get(&entry["original_file"].as_str());
                let same_place = by_place.get(&place(&entry));
                let old = same_file
                    .filter(|old| place(old) == place(&entry))
                    .or(same_place)
                    .or(same_file)
                    .and_then(|old| old.as_object());
                let mut entry = overlay(old, entry, &["occurrences"]);
                let theirs =
                    theirs.and_then(|listing| listing.get("repros")?.get(origin.position)?.as_object());
                carried::add(&mut entry, theirs, keys::ENTRY);
                entry
            });
            let mut listing = Object::from_iter([("repros".into(), entries.collect())]);
            let source = models.get(&model);
            listing.extend(source.cloned().flatten().map(|source| ("source".into(), source.into())));
            let mut listing =
                overlay(old.as_object(), listing.into(), if source.is_some() { &["source"] } else { &[] });
            carried::add(&mut listing, theirs, keys::LISTING);
            (model, listing)
        });
        let mut manifest = json!({"version": 1, "format_version": FORMAT_VERSION, "group_by": group_by, "harness_digest": harness_digest});
        manifest["models"] = Value::Object(listings.collect());
        let mut manifest = overlay(Some(old), manifest, &[]);
        carried.tops.iter().for_each(|top| carried::add(&mut manifest, Some(top), keys::MANIFEST));
        manifest
    }
}
