//! The corpus that is written into, as it was found.

use std::path::{Path, PathBuf};

use recanon_ir::stage::GroupBy;
use serde_json::Value;

use crate::inventory::{self, Author, Inventory};
use crate::stored::{self, Object};
use crate::{EmitError, Layout, Mode, Options, manifest, public};

pub(crate) struct Destination {
    /// As the caller gave it, for messages and for reading.
    pub(crate) root: PathBuf,
    pub(crate) options: Options,
    pub(crate) inventory: Inventory,
    pub(crate) manifest: Object,
    /// Present in the public layout.
    pub(crate) public: Option<public::Manifests>,
}

impl Destination {
    /// The corpus must be locked.
    pub(crate) fn read(root: &Path, options: Options) -> Result<Destination, EmitError> {
        let (inventory, manifest) = (Inventory::new(), Object::new());
        let mut destination = Destination { root: root.into(), options, inventory, manifest, public: None };
        destination.read_manifest()?;
        destination.inventory = inventory::take(root)?;
        destination.read_public_manifests()?;
        Ok(destination)
    }

    pub(crate) fn layout(&self) -> Layout {
        if self.public.is_some() { Layout::Public } else { Layout::Own }
    }

    pub(crate) fn has_model(&self, model: &str) -> bool {
        match &self.public {
            Some(manifests) => manifests.has(model),
            None => self.manifest.get("models").is_some_and(|models| models.get(model).is_some()),
        }
    }

    pub(crate) fn source_of(&self, model: &str) -> Option<&str> {
        match &self.public {
            Some(manifests) => manifests.source_of(model),
            None => self.manifest.get("models")?[model]["source"].as_str(),
        }
    }

    pub(crate) fn has_manifest(&self) -> bool {
        self.public.as_ref().map_or(!self.manifest.is_empty(), |manifests| !manifests.is_empty())
    }

    /// Whether the folder holds files, but no corpus.
    pub(crate) fn is_foreign(&self) -> bool {
        !self.has_manifest()
            && self.inventory.is_empty()
            && self.root.read_dir().is_ok_and(|mut entries| entries.next().is_some())
    }

    fn read_manifest(&mut self) -> Result<(), EmitError> {
        let path = self.root.join("manifest.json");
        self.manifest = stored::object(&path)?;
        let lists_repros = |models: &Object| models.values().all(|listing| listing["repros"].is_array());
        if path.exists() && !self.manifest.get("models").and_then(Value::as_object).is_some_and(lists_repros)
        {
            return Err(EmitError::refused(path, "not the manifest of a corpus; choose another folder"));
        }
        if self.options.mode == Mode::Update && manifest::without_points(&self.manifest).next().is_some() {
            return Err(self.v2_refusal());
        }
        if !self.options.regroup && !self.manifest.is_empty() {
            let recorded = self.manifest.get("group_by").cloned().map(serde_json::from_value).transpose();
            self.options.group_by =
                recorded.map_err(|error| EmitError::refused(path, error))?.unwrap_or_default();
        }
        manifest::tidy_dirs(&mut self.manifest);
        Ok(())
    }

    pub(crate) fn v2_refusal(&self) -> EmitError {
        let cause = "a v2 corpus cannot be updated in place; `canonicalize` it into a new folder first";
        EmitError::refused(self.root.join("manifest.json"), cause)
    }

    fn read_public_manifests(&mut self) -> Result<(), EmitError> {
        if !self.manifest.is_empty() {
            return Ok(());
        }
        let has_models = self.root.join("models").is_dir() && self.root.join("canonical").is_dir();
        let has_others_patterns = self.inventory.values().any(|folder| folder.author == Author::Other);
        match self.options.mode {
            Mode::Rebuild | Mode::Replace if has_models && !self.inventory.is_empty() => {
                Err(EmitError::refused(
                    &self.root,
                    "holds a corpus in the public layout; `merge` into it, or choose another folder",
                ))
            }
            Mode::Update if has_models || has_others_patterns => {
                self.public = Some(public::Manifests::read(&self.root)?);
                self.options.group_by = GroupBy::Recorded;
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
