use std::path::{Path, PathBuf};

use crossbeam_channel::Receiver;
use recanon_ir::stage::{Folder, GroupBy, Message, Pattern};
use recanon_os::{FolderSwap, Lock};
use serde_json::Value;

use crate::inventory::{self, Author, Inventory};
use crate::plan::Plan;
use crate::stored::{self, Object};
use crate::{EmitError, Report, manifest, public};

/// Patterns taken from the channel at a time.
const BATCH: usize = 256;

/// How the arriving patterns relate to what the folder holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Their folders are written anew, so one that was edited or damaged is in the way. Other models stay.
    #[default]
    Rebuild,
    /// The same, but they are the whole corpus: other models go, and so do the folders that only those used.
    Replace,
    /// They update it. Folders and models that they do not mention stay.
    Update,
}

/// Where a corpus lists its models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// In one `manifest.json`.
    Own,
    /// In `models/<key>/manifest.json`, as eellison/better-benchmark does.
    Public,
}

/// How to write.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// How the patterns relate to what is there.
    pub mode: Mode,
    /// How a new corpus is grouped. One that exists keeps its grouping.
    pub group_by: GroupBy,
    /// Give that grouping to a corpus that exists too.
    pub regroup: bool,
    /// Let a model take the place of one of the same name, even if that seems to be another model.
    pub replace: bool,
    /// Overwrite a `repro.py` or the harness even if it was edited by hand or written by another tool.
    pub force: bool,
    /// Report what would change, and change nothing.
    pub dry_run: bool,
}

/// A corpus, locked for writing until this is dropped.
pub struct Writer {
    /// As the caller gave it, for messages and for reading.
    pub(crate) root: PathBuf,
    pub(crate) options: Options,
    pub(crate) inventory: Inventory,
    pub(crate) manifest: Object,
    /// Present in the public layout.
    pub(crate) public: Option<public::Manifests>,
    /// A dry run has none, and only keeps writers out.
    swap: Option<FolderSwap>,
    _lock: Option<Lock>,
}

impl Writer {
    /// Locks the corpus at `root`, creating the folder if need be, and finishes what a killed writer left.
    /// Calls `on_wait` first if it has to wait for another writer.
    pub fn open(root: &Path, options: Options, on_wait: impl FnOnce()) -> Result<Writer, EmitError> {
        let (swap, lock) = match options.dry_run {
            true => (None, root.exists().then(|| Lock::for_reading(root, on_wait)).transpose()?),
            false => (Some(FolderSwap::begin(root, on_wait)?), None),
        };
        let (inventory, manifest) = (Inventory::new(), Object::new());
        let mut writer =
            Writer { root: root.into(), options, inventory, manifest, public: None, swap, _lock: lock };
        writer.read_manifest()?;
        writer.inventory = inventory::take(root)?;
        writer.read_public_manifests()?;
        Ok(writer)
    }

    /// The layout that the corpus has, and keeps.
    pub fn layout(&self) -> Layout {
        if self.public.is_some() { Layout::Public } else { Layout::Own }
    }

    /// The grouping to use: that of the options, unless the corpus has one to keep.
    pub fn group_by(&self) -> GroupBy {
        self.options.group_by
    }

    /// Whether the corpus has a model of this name.
    pub fn has_model(&self, model: &str) -> bool {
        match &self.public {
            Some(manifests) => manifests.has(model),
            None => self.manifest.get("models").is_some_and(|models| models.get(model).is_some()),
        }
    }

    /// What the stored `model` was captured from, if its index said so.
    pub fn source_of(&self, model: &str) -> Option<&str> {
        match &self.public {
            Some(manifests) => manifests.source_of(model),
            None => self.manifest.get("models")?[model]["source"].as_str(),
        }
    }

    /// Whether there is a manifest, without which nothing says which points are in use.
    pub fn has_manifest(&self) -> bool {
        self.public.as_ref().map_or(!self.manifest.is_empty(), |manifests| !manifests.is_empty())
    }

    /// The stored folders that `scan` must send and `group` must be told of.
    pub fn folders(&self) -> Vec<Folder> {
        self.inventory.iter().filter_map(|(name, folder)| folder.to_folder(name, self.options.mode)).collect()
    }

    /// Runs the stage, rendering on the current rayon pool. Nothing is written unless `input` ends properly.
    /// Call it from a thread that is not in the pool.
    pub fn run(self, input: Receiver<Message<Pattern>>) -> Result<Report, EmitError> {
        let (mut plan, mut batch) = (Plan::new(&self), Vec::new());
        loop {
            match input.recv().map_err(|_| EmitError::Interrupted)? {
                Message::Item(pattern) => batch.push(pattern),
                Message::Notice(notice) => plan.note(notice),
                Message::End => break,
            }
            if batch.len() == BATCH {
                plan.add(std::mem::take(&mut batch))?;
            }
        }
        plan.add(batch)?;
        let (changes, report) = plan.finish()?;
        let is_foreign = !self.has_manifest()
            && self.inventory.is_empty()
            && self.root.read_dir().is_ok_and(|mut entries| entries.next().is_some());
        match self.swap {
            Some(swap) if is_foreign => swap.commit_in_place(&changes)?,
            Some(swap) => swap.commit(&changes)?,
            None => {}
        }
        Ok(report)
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
