//! What a corpus says about its models: `manifest.json` in our layout, `models/**/manifest.json` in the
//! public one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use recanon_ir::stage::Record;
use recanon_ir::{Diagnostic, folder};

use crate::{PatternFolder, entry, files};

/// The manifests of a corpus.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Manifests {
    /// Each model, with the file that lists it.
    pub models: BTreeMap<String, PathBuf>,
    /// The entries that name a folder and a point, under those two. Our layout has these.
    pub entries: BTreeMap<(String, String), Vec<Record>>,
    /// For each pattern hash, the models that list it without naming a point. Other layouts have these.
    pub users: BTreeMap<String, BTreeSet<String>>,
    /// The entries behind `users` in a v2 corpus, under their pattern hash.
    pub(crate) unplaced: BTreeMap<String, Vec<Record>>,
    /// What each model was captured from, where that is recorded.
    pub(crate) sources: BTreeMap<String, String>,
    /// Whether the manifest says which point each model uses, so that `shapes.json` only repeats it.
    pub names_points: bool,
}

impl Manifests {
    /// Reads all the manifests of the corpus at `root`. One that cannot be read is an error, since its
    /// points would otherwise look unused.
    pub fn read(root: &Path) -> Result<Manifests, Diagnostic> {
        let mut manifests = Manifests::default();
        let (own, models) = (root.join("manifest.json"), root.join("models"));
        if own.exists() {
            manifests.read_own(&own)?;
            manifests.names_points = manifests.users.is_empty();
        } else if models.is_dir() {
            for entry in files::walk(&models, |_| true) {
                let entry = entry.map_err(|error| Diagnostic::error(&models, error))?;
                if let Some(folder) = entry.path().parent().filter(|_| entry.file_name() == "manifest.json") {
                    manifests.read_public(entry.path(), files::relative_name(folder, &models))?;
                }
            }
        }
        Ok(manifests)
    }

    /// The models that list `folder` without naming a point: by the end of its name, or in a v2 corpus by its hash.
    pub fn users_of(&self, folder: &PatternFolder) -> impl Iterator<Item = &String> {
        let by_hash =
            || self.users.get(folder.pattern_hash.as_ref().filter(|_| folder.structure_hash.is_none())?);
        self.users.get(folder.id()).or_else(by_hash).into_iter().flatten()
    }

    /// Who uses the point `id` of `folder`, if the manifests know better than the folder does. In a v2 corpus
    /// they know only the candidates, which are [`Record::uncertain`].
    pub fn records_of(
        &self,
        folder: &str,
        pattern_hash: Option<&str>,
        id: Option<&str>,
        point_names_models: bool,
    ) -> Option<&[Record]> {
        if self.names_points {
            let place = (folder.into(), id.unwrap_or_default().into());
            return Some(self.entries.get(&place).map_or(&[], Vec::as_slice));
        }
        self.unplaced.get(pattern_hash.filter(|_| !point_names_models && id.is_none())?).map(Vec::as_slice)
    }

    fn read_own(&mut self, path: &Path) -> Result<(), Diagnostic> {
        let manifest = files::json(path)?;
        let models = manifest["models"]
            .as_object()
            .ok_or_else(|| Diagnostic::error(path, "there is no `models` object"))?;
        for (model, listing) in models {
            let invalid = |cause: String| Diagnostic::error(path, format!("model `{model}`: {cause}"));
            self.models.insert(model.clone(), path.into());
            self.sources.extend(listing["source"].as_str().map(|source| (model.clone(), source.into())));
            let entries =
                listing["repros"].as_array().ok_or_else(|| invalid("there is no `repros` list".into()))?;
            for (position, entry) in entries.iter().enumerate() {
                let origin =
                    entry::origin(model, position, entry["original_file"].as_str().unwrap_or_default());
                let mut record = entry::record(entry, origin, "region_index")
                    .map_err(|cause| invalid(format!("entry {position}: {cause}")))?;
                match (entry["dir"].as_str().map(folder::name_in), entry["point"].as_str()) {
                    (Some(dir), Some(point)) => {
                        self.entries.entry((dir.into(), point.into())).or_default().push(record)
                    }
                    _ => {
                        let hash = record.pattern_hash.clone().unwrap_or_default();
                        self.users.entry(hash.clone()).or_default().insert(model.clone());
                        record.uncertain = true;
                        self.unplaced.entry(hash).or_default().push(record);
                    }
                }
            }
        }
        Ok(())
    }

    fn read_public(&mut self, path: &Path, model: String) -> Result<(), Diagnostic> {
        let manifest = files::json(path)?;
        self.sources.extend(manifest["captured_from"].as_str().map(|source| (model.clone(), source.into())));
        let patterns = &manifest["patterns"];
        if !patterns.is_array() {
            return Err(Diagnostic::error(path, "there is no `patterns` list"));
        }
        for hash in entry::strings(patterns) {
            self.users.entry(hash).or_default().insert(model.clone());
        }
        self.models.insert(model, path.into());
        Ok(())
    }
}
