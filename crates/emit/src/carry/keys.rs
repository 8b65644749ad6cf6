//! The keys that recanon does not know.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use recanon_ir::stage::{Pattern, Point};
use serde_json::Value;

use super::Corpora;
use crate::keys;
use crate::render::shapes_json::stored_points;
use crate::stored::{self, Object};

/// Adds the keys of `source` that are not `known`. Where `target` has another value, that stays, and the new one gets
/// a suffix to its key.
pub(crate) fn add(target: &mut Value, source: Option<&Object>, known: &[&str]) {
    let Some(target) = target.as_object_mut() else { return };
    for (key, value) in source.into_iter().flatten().filter(|(key, _)| !known.contains(&key.as_str())) {
        let key = match target.get(key) {
            Some(own) if own != value => {
                format!("{key}@{}", &stored::digest(value.to_string().as_bytes())[..6])
            }
            _ => key.clone(),
        };
        target.entry(key).or_insert_with(|| value.clone());
    }
}

/// Into the files of `pattern`, from the folders that its points arrive from, and from the stored ones that join
/// `home`. A file that cannot be read has been reported by `scan`.
pub(crate) fn of_pattern(
    pattern: &Pattern,
    (root, home): (&Path, Option<&String>),
    corpora: &Corpora,
    [meta, shapes]: [&mut Value; 2],
) {
    let mut sources = BTreeMap::<PathBuf, Vec<(usize, Option<&String>)>>::new();
    for (index, Point { arrivals, stored_as, .. }) in pattern.points.iter().enumerate() {
        for (folder, id) in arrivals {
            sources.entry(folder.path.clone()).or_default().push((index, id.as_ref()));
        }
        for (folder, id) in stored_as.iter().filter(|(folder, _)| Some(folder) != home) {
            sources.entry(root.join("canonical").join(folder)).or_default().push((index, Some(id)));
        }
    }
    for (folder, points) in sources {
        let [old_meta, old_shapes] =
            ["meta.json", "shapes.json"].map(|file| stored::object(&folder.join(file)).unwrap_or_default());
        add(meta, Some(&old_meta), keys::META);
        add(shapes, Some(&old_shapes), keys::SHAPES);
        let old_names = folder.ancestors().nth(2).and_then(|root| corpora.get(root));
        let old_points = stored_points(&old_shapes);
        for (index, old) in
            points.into_iter().filter_map(|(index, id)| Some((index, *old_points.get(id?.as_str())?)))
        {
            let point = &mut shapes["points"][index];
            add(point, Some(old), keys::POINT);
            for (model, usage) in point["models"].as_object_mut().into_iter().flatten() {
                let old_name = old_names.and_then(|names| names.get(model)).unwrap_or(model);
                add(
                    usage,
                    old.get("models").and_then(|models| models.get(old_name)?.as_object()),
                    keys::USAGE,
                );
            }
        }
    }
}

/// The manifests of the corpora that points arrive from.
#[derive(Default)]
pub(crate) struct Manifests {
    pub(crate) tops: Vec<Object>,
    /// By each model's new name.
    pub(crate) listings: BTreeMap<String, Object>,
}

impl Manifests {
    pub(crate) fn read(corpora: &Corpora) -> Manifests {
        let mut manifests = Manifests::default();
        for (root, models) in corpora {
            let top = stored::object(&root.join("manifest.json")).unwrap_or_default();
            for (model, old_name) in models {
                let listing = match top.get("models") {
                    Some(listings) => listings[old_name].as_object().cloned(),
                    None => stored::object(&root.join("models").join(old_name).join("manifest.json")).ok(),
                };
                manifests.listings.extend(listing.map(|listing| (model.clone(), listing)));
            }
            manifests.tops.push(top);
        }
        manifests
    }
}
