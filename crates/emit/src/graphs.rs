//! A model's whole graphs, in `models/<model>/`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use recanon_ir::folder::{REGIONS, is_graph_file, of_model};
use recanon_ir::limits::FORMAT_VERSION;
use recanon_ir::{Diagnostic, json};
use recanon_os::{Changes, Content};
use serde_json::{Map, Value, json};
use walkdir::WalkDir;

use crate::{EmitError, stored};

/// In `regions.json`: by name, the digest of each file as it was written.
const DIGESTS: &str = "digests";

/// The graphs that come with a model.
pub(crate) struct Arriving {
    pub(crate) folder: PathBuf,
    pub(crate) regions: Value,
}

/// What becomes of one model's folder.
#[derive(Default)]
pub(crate) struct Update {
    written: Vec<(PathBuf, Content)>,
    removed: Vec<PathBuf>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The graphs and sidecars that it will have, if they change.
    pub(crate) names: Option<Vec<String>>,
}

fn digests_in(folder: &Path) -> Result<BTreeMap<String, String>, EmitError> {
    let names =
        folder.read_dir().into_iter().flatten().flatten().filter_map(|it| it.file_name().into_string().ok());
    let mut digests = BTreeMap::new();
    for name in names.filter(|name| is_graph_file(name)) {
        digests.extend(stored::bytes(&folder.join(&name))?.map(|bytes| (name, stored::digest(&bytes))));
    }
    Ok(digests)
}

/// The models whose graphs recanon has written.
pub(crate) fn models_in(root: &Path) -> Vec<String> {
    let models = root.join("models");
    let lists = WalkDir::new(&models).into_iter().flatten().filter(|entry| entry.file_name() == REGIONS);
    let names =
        lists.filter_map(|it| it.path().parent()?.strip_prefix(&models).ok()?.to_str().map(String::from));
    names.map(|name| if name.is_empty() { ".".into() } else { name }).collect()
}

impl Update {
    /// The graphs of an earlier capture go, whether or not others arrive. One that was edited or written by another tool
    /// is kept under another name.
    pub(crate) fn of(root: &Path, model: &str, arriving: Option<&Arriving>) -> Result<Update, EmitError> {
        let mut update = Update::default();
        let Some(folder) = of_model(model) else {
            let warning = format!("the graphs of `{model}` are left out, since that name cannot be a folder");
            update.diagnostics.extend(arriving.map(|it| Diagnostic::warning(&it.folder, warning)));
            return Ok(update);
        };
        let (here, list) = (root.join(&folder), folder.join(REGIONS));
        let old_list = if here.is_dir() { stored::object(&root.join(&list))? } else { Map::new() };
        let is_own_source =
            arriving.is_some_and(|it| it.folder.canonicalize().ok() == here.canonicalize().ok());
        if is_own_source || (arriving.is_none() && !old_list.contains_key(DIGESTS)) {
            return Ok(update);
        }
        let (old, new) = (digests_in(&here)?, arriving.map(|it| digests_in(&it.folder)).transpose()?);
        let new = new.unwrap_or_default();
        for (name, digest) in old.iter().filter(|(name, digest)| new.get(*name) != Some(digest)) {
            update.removed.push(folder.join(name));
            if old_list.get(DIGESTS).is_none_or(|written| written[name] != *digest) {
                let backup = folder.join(format!("{name}.~{digest:.6}~"));
                let warning = "a graph that was edited, or that another tool wrote, is kept here";
                update.diagnostics.push(Diagnostic::warning(root.join(&backup), warning));
                update.written.push((backup, Content::CopyOf(here.join(name))));
            }
        }
        if let Some(Arriving { folder: source, regions }) = arriving {
            let changed = new.iter().filter(|(name, digest)| old.get(*name) != Some(digest));
            update
                .written
                .extend(changed.map(|(name, _)| (folder.join(name), Content::CopyOf(source.join(name)))));
            let ours = json!({"format_version": FORMAT_VERSION, "regions": regions, DIGESTS: new});
            let listed = stored::overlay(Some(&old_list), ours, &[]);
            if listed.as_object() != Some(&old_list) {
                update.written.push((list, Content::Bytes(json::to_pretty(&listed).into())));
            }
        } else {
            update.removed.push(list);
            update
                .removed
                .extend(folder.ancestors().filter(|it| it.file_name().is_some()).map(PathBuf::from));
        }
        update.names = Some(new.into_keys().collect());
        Ok(update)
    }

    pub(crate) fn add_to(&mut self, changes: &mut Changes) {
        self.removed.drain(..).for_each(|path| changes.remove(path));
        self.written.drain(..).for_each(|(path, content)| changes.put(path, content));
    }
}
