//! `models/<key>/manifest.json` in the public layout, which lists folders by the last part of their names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use recanon_ir::folder::id;
use recanon_ir::json;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::carry::keys as carried;
use crate::manifest::Arrivals;
use crate::stored::{self, Object};
use crate::{EmitError, keys};

/// The public tools use `source` for the suite.
const SOURCE: &str = "captured_from";

/// The stored manifests, by model key.
pub(crate) struct Manifests(BTreeMap<String, Object>);

impl Manifests {
    pub(crate) fn read(root: &Path) -> Result<Manifests, EmitError> {
        let (models, mut manifests) = (root.join("models"), BTreeMap::new());
        for entry in WalkDir::new(&models).follow_links(true).into_iter().filter(|_| models.is_dir()) {
            if entry.as_ref().is_err_and(|error| error.path().is_some_and(recanon_os::is_scratch)) {
                continue;
            }
            let path = entry.map_err(|error| EmitError::io(&models)(error.into()))?.into_path();
            if let Some(key) = path
                .parent()
                .and_then(|folder| folder.strip_prefix(&models).ok())
                .filter(|_| path.ends_with("manifest.json"))
            {
                manifests.insert(key.to_string_lossy().into(), stored::object(&path)?);
            }
        }
        Ok(Manifests(manifests))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has(&self, model: &str) -> bool {
        self.0.contains_key(model)
    }

    pub(crate) fn patterns_of(&self, model: &str) -> BTreeSet<&str> {
        self.0.get(model).into_iter().flat_map(patterns).collect()
    }

    pub(crate) fn source_of(&self, model: &str) -> Option<&str> {
        self.0.get(model)?.get(SOURCE)?.as_str()
    }

    pub(crate) fn lists(&self, folder: &str) -> bool {
        self.0.values().flat_map(patterns).any(|listed| listed == id(folder))
    }

    /// The manifests that change. A model in `replaced` lists just what it now uses; any other keeps its list,
    /// except that folders in `renamed` go by their new names.
    pub(crate) fn updated(
        &self,
        used: &BTreeMap<&str, BTreeSet<&str>>,
        replaced: &Arrivals,
        carried: &carried::Manifests,
        renamed: &BTreeMap<String, String>,
        graphs: &BTreeMap<String, Vec<String>>,
    ) -> Result<Vec<(PathBuf, String)>, EmitError> {
        let renamed: BTreeMap<&str, &str> = renamed.iter().map(|(old, new)| (id(old), id(new))).collect();
        let mut files = Vec::new();
        for model in replaced.keys().chain(self.0.keys()).collect::<BTreeSet<_>>() {
            let path = Path::new("models").join(model).join("manifest.json");
            let old: Option<BTreeSet<&str>> = self.0.get(model).map(|manifest| patterns(manifest).collect());
            let new: BTreeSet<&str> = if replaced.contains_key(model) {
                used.get(model.as_str()).into_iter().flatten().map(|folder| id(folder)).collect()
            } else {
                old.iter().flatten().map(|listed| *renamed.get(listed).unwrap_or(listed)).collect()
            };
            let mut manifest =
                self.0.get(model).map_or_else(|| new_manifest(model), |old| old.clone().into());
            if old.as_ref() != Some(&new) {
                manifest["patterns"] = json!(new);
            }
            match replaced.get(model) {
                Some(Some(source)) => manifest[SOURCE] = source.as_str().into(),
                Some(None) => _ = manifest.as_object_mut().map(|keys| keys.shift_remove(SOURCE)),
                None => {}
            }
            graphs.get(model).iter().for_each(|files| list_graphs(&mut manifest, files));
            carried::add(&mut manifest, carried.listings.get(model), keys::LISTING);
            if manifest.as_object() == self.0.get(model) {
                continue;
            }
            if model == "." || recanon_ir::folder::of_model(model).is_none() {
                return Err(EmitError::refused(model, "this model's name cannot be a folder below `models`"));
            }
            files.push((path, json::to_pretty(&manifest)));
        }
        Ok(files)
    }
}

fn list_graphs(manifest: &mut Value, files: &[String]) {
    let graphs = Vec::from_iter(files.iter().filter_map(|name| Some((name, name.strip_suffix(".py")?))));
    let sidecars = graphs.iter().map(|(name, stem)| (*name, format!("{stem}.meta.json")));
    manifest["graphs"] = graphs.iter().map(|(name, _)| name.as_str()).collect();
    manifest["graph_metadata"] = sidecars.filter(|(_, sidecar)| files.contains(sidecar)).collect();
}

fn patterns(manifest: &Object) -> impl Iterator<Item = &str> {
    manifest.get("patterns").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// A key is `<suite>/<mode>/<model>` or `<suite>/<model>`, and a model's name may have slashes.
fn new_manifest(key: &str) -> Value {
    let (suite, rest) = key.split_once('/').unwrap_or(("other", key));
    let with_mode = rest.split_once('/').filter(|(mode, _)| ["infer", "train", "static"].contains(mode));
    let model = with_mode.map_or(rest, |(_, model)| model);
    let mut manifest =
        json!({"schema_version": 1, "source": suite, "model": model, "patterns": [], "graphs": []});
    if let Some((mode, _)) = with_mode {
        manifest["mode"] = mode.into();
    }
    manifest
}
