//! A model's capture folder: what it holds, and replacing that in one step.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use recanon_ir::folder::is_graph_file;
use recanon_ir::{Diagnostic, json};
use recanon_os::{Changes, Content, FolderSwap};
use serde_json::{Map, Value};

use crate::PartitionError;
use crate::capture::Files;
use crate::source::{Source, digest};

const INDEX: &str = "index.json";
/// In the index: by name, the digest of each file as it was written. The index's own is that of its `captured`.
const DIGESTS: &str = "digests";
/// No command reads a folder whose name begins so.
const ASIDE: &str = ".recanon-earlier";

/// The files that the hook saves, in the folder that has them.
pub(crate) struct Graphs {
    folder: PathBuf,
    names: Vec<String>,
    /// Whether they stay where they are, and so must be copied.
    are_lent: bool,
}

impl Graphs {
    pub(crate) fn in_folder(folder: &Path) -> Result<Graphs, Diagnostic> {
        Ok(Graphs { folder: folder.into(), names: names_in(folder, is_graph_file)?, are_lent: false })
    }

    /// Those of `saved`, which share a folder, that are named as the hook names them.
    pub(crate) fn among(saved: &[recanon_scan::SavedGraph]) -> Graphs {
        let paths =
            saved.iter().flat_map(|it| [it.path.clone(), it.sidecar_path()]).filter(|it| it.is_file());
        let names =
            paths.filter_map(|it| it.file_name()?.to_str().map(String::from)).filter(|it| is_graph_file(it));
        let folder = saved.first().map(|it| it.path.with_file_name("")).unwrap_or_default();
        Graphs { folder, names: names.collect(), are_lent: true }
    }

    /// Whether `other` has each of these graphs, as often. Comments, and so line numbers, do not count.
    pub(crate) fn are_among(&self, other: &Graphs) -> bool {
        let mut others = other.programs();
        self.programs().iter().all(|program| {
            let place = others.iter().position(|other| program.is_some() && other == program);
            place.map(|place| others.swap_remove(place)).is_some()
        })
    }

    fn digests(&self) -> impl Iterator<Item = (String, Value)> {
        self.names.iter().map(|name| (name.clone(), digest_of_file(&self.folder.join(name))))
    }

    fn programs(&self) -> Vec<Option<blake3::Hash>> {
        let texts = self.names.iter().filter(|name| name.ends_with(".py"));
        texts.map(|name| Some(code_of(&fs::read_to_string(self.folder.join(name)).ok()?))).collect()
    }
}

/// What is to be in the folder.
pub(crate) struct Write<'a> {
    pub(crate) files: &'a Files,
    pub(crate) source: Option<String>,
    /// They take the place of the folder's own, which otherwise stay.
    pub(crate) graphs: Option<&'a Graphs>,
    /// Whether all that they replace is kept, and not only what was edited.
    pub(crate) sets_aside: bool,
}

/// What is in the folder, which need not exist.
pub(crate) struct Earlier {
    pub(crate) folder: PathBuf,
    /// None if there is none, and null if it is damaged.
    index: Option<Value>,
    regions: Vec<String>,
    pub(crate) graphs: Graphs,
}

impl Earlier {
    pub(crate) fn read(folder: &Path) -> Result<Earlier, Diagnostic> {
        let path = folder.join(INDEX);
        Ok(Earlier {
            folder: folder.into(),
            index: path.exists().then(|| recanon_scan::read_json(&path).unwrap_or_default()),
            regions: names_in(folder, is_region_name)?,
            graphs: Graphs::in_folder(folder)?,
        })
    }

    pub(crate) fn source(&self) -> Option<&str> {
        self.index.as_ref()?["source"].as_str()
    }

    pub(crate) fn has_regions(&self) -> bool {
        self.index.is_some() || !self.regions.is_empty()
    }

    pub(crate) fn has_graphs(&self) -> bool {
        !self.graphs.names.is_empty()
    }

    /// Whether it has any that are not just copies which `partition` has made.
    pub(crate) fn has_own_graphs(&self) -> bool {
        let is_copy = |name: &String| self.index.as_ref().is_some_and(|it| it[DIGESTS].get(name).is_some());
        self.has_graphs()
            && !(self.source().is_some_and(Source::is_recorded_in) && self.graphs.names.iter().all(is_copy))
    }

    /// Whether `files` have each of the regions here, with the same inputs.
    pub(crate) fn regions_are_among(&self, files: &Files) -> bool {
        let Some(entries) = self.index.as_ref().and_then(|index| index["captured"].as_array()) else {
            return !self.has_regions();
        };
        let key = |entry: &Value, text: &str| (*code_of(text).as_bytes(), entry["inputs"].to_string());
        let new = files.index["captured"].as_array().into_iter().flatten().zip(&files.regions);
        let new: BTreeSet<_> = new.map(|(entry, (_, text))| key(entry, text)).collect();
        let is_kept = |name: &String| {
            let entry = entries.iter().find(|entry| entry["file"] == name.as_str());
            let text = fs::read_to_string(self.folder.join(name)).ok();
            entry.zip(text).is_some_and(|(entry, text)| new.contains(&key(entry, &text)))
        };
        entries.len() == self.regions.len() && self.regions.iter().all(is_kept)
    }

    /// Gives a warning if anything was set aside. People's files stay, and the keys that they added to the index.
    pub(crate) fn replace(
        &self,
        swap: FolderSwap,
        write: Write,
    ) -> Result<Option<Diagnostic>, PartitionError> {
        let mut index = write.files.index.clone();
        if let Some(source) = write.source {
            index["source"] = source.into();
        }
        let written = self.index.as_ref().map_or(&Value::Null, |index| &index[DIGESTS]);
        let mut digests = Map::from_iter([(INDEX.into(), digest_of_entries(&index))]);
        digests.extend(
            write.files.regions.iter().map(|(name, text)| (name.clone(), digest(text.lines()).into())),
        );
        match write.graphs {
            Some(graphs) => digests.extend(graphs.digests()),
            None => digests.extend(
                self.graphs.names.iter().filter_map(|it| Some((it.clone(), written.get(it)?.clone()))),
            ),
        }
        digests.sort_keys();
        index[DIGESTS] = digests.into();
        let added = self.index.iter().filter_map(Value::as_object).flatten().filter(|_| !write.sets_aside);
        if let Some(keys) = index.as_object_mut() {
            added.for_each(|(key, value)| _ = keys.entry(key).or_insert_with(|| value.clone()));
        }

        let mut changes = Changes::default();
        let replaced_graphs = self.graphs.names.iter().filter(|_| write.graphs.is_some());
        let mut replaced: BTreeSet<&str> =
            self.regions.iter().chain(replaced_graphs).map(String::as_str).collect();
        replaced.extend(self.index.as_ref().map(|_| INDEX));
        let is_edited = |name: &str| {
            let found = match &self.index {
                Some(index) if name == INDEX => digest_of_entries(index),
                _ => digest_of_file(&self.folder.join(name)),
            };
            [written, &index[DIGESTS]].iter().all(|digests| digests.get(name) != Some(&found))
        };
        let mut aside = None;
        for name in &replaced {
            changes.remove(name);
            if write.sets_aside || is_edited(name) {
                let aside = aside.get_or_insert_with(|| self.unused_name(ASIDE));
                changes.put(aside.join(name), Content::CopyOf(self.folder.join(name)));
            }
        }
        changes.write(INDEX, json::to_pretty(&index));
        write.files.regions.iter().for_each(|(name, text)| changes.write(name, text.as_str()));
        if let Some(Graphs { folder, names, are_lent }) = write.graphs {
            let content = if *are_lent { Content::CopyOf } else { Content::Staged };
            names.iter().for_each(|name| changes.put(name, content(folder.join(name))));
        }
        if self.has_subfolders() { swap.commit_in_place(&changes) } else { swap.commit(&changes) }?;
        Ok(aside.map(|aside| {
            let why = match write.sets_aside {
                true => "the capture that was in this place may be of something else, so it is kept here",
                false => "the files of the earlier capture that may have been edited are kept here",
            };
            Diagnostic::warning(self.folder.join(aside), why)
        }))
    }

    /// Those of other models, say, in which another command may be writing.
    fn has_subfolders(&self) -> bool {
        let mut paths = self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        paths.any(|path| path.is_dir() && !recanon_os::is_scratch(&path))
    }

    fn unused_name(&self, start: &str) -> PathBuf {
        let mut names = (1..).map(|number| PathBuf::from(format!("{start}-{number}")));
        names.find(|name| !self.folder.join(name).exists()).unwrap_or_default()
    }
}

fn names_in(folder: &Path, is_wanted: fn(&str) -> bool) -> Result<Vec<String>, Diagnostic> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect::<Result<Vec<_>, _>>),
    };
    let entries = entries.map_err(|error| Diagnostic::error(folder, error))?;
    let files = entries.iter().filter(|entry| entry.path().is_file());
    Ok(files
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| is_wanted(name))
        .collect())
}

fn digest_of_file(path: &Path) -> Value {
    fs::read_to_string(path).ok().map(|text| digest(text.lines())).into()
}

fn digest_of_entries(index: &Value) -> Value {
    digest([json::to_pretty(&index["captured"])]).into()
}

fn code_of(text: &str) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.for_each(|line| _ = hasher.update(line.as_bytes()).update(b"\n"));
    hasher.finalize()
}

/// Whether the name is one that a capture gives its files, rather than one that a person chose.
fn is_region_name(name: &str) -> bool {
    let parts = Vec::from_iter(
        name.strip_prefix("region_").and_then(|rest| rest.strip_suffix(".py")).unwrap_or_default().split('_'),
    );
    matches!(parts[..], [number, _, .., pattern, shape] if number.parse::<u32>().is_ok() && (pattern.len(), shape.len()) == (12, 8))
}
