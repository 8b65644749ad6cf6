//! One folder under `canonical/`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;
use recanon_ir::stage::{Comments, Description, InputSource};
use serde_json::Value;

use crate::folder_files::{File, FolderFiles};
use crate::shapes::{self, ListedPoint};
use crate::{Bindings, entry, files};

/// What a pattern's folder holds besides its `repro.py`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PatternFolder {
    /// Where the folder is.
    pub path: PathBuf,
    /// Its name.
    pub name: String,
    /// From `meta.json`, or else from the end of the name.
    pub pattern_hash: Option<String>,
    /// From `meta.json`.
    pub structure_hash: Option<String>,
    /// From `meta.json`.
    pub description: Option<Description>,
    /// The `models` of `meta.json`, which can be stale.
    pub models: Vec<String>,
    /// Its `check_allow`: the codes of the findings that are waived here.
    pub allowed: Vec<String>,
    /// Its `n_models`.
    pub model_count: Option<u64>,
    /// From `shapes.json`, else `shapes.txt`; with neither, one point whose inputs are in `repro.py`.
    pub points: Vec<ListedPoint>,
    pub(crate) other_comments: BTreeMap<String, Comments>,
    pub(crate) is_ours: bool,
    pub(crate) point_digests: BTreeMap<String, String>,
    /// The files and points that could not be read.
    pub diagnostics: Vec<Diagnostic>,
}

impl PatternFolder {
    /// Reads the folder at `path`.
    pub fn read(path: &Path, bindings: &Bindings) -> PatternFolder {
        PatternFolder::of_files(FolderFiles::read(path), bindings)
    }

    /// Parses files that were read already.
    pub fn of_files(files: FolderFiles, bindings: &Bindings) -> PatternFolder {
        let FolderFiles { ref path, meta, shapes } = files;
        let name = files::name(
            &path.canonicalize().ok().filter(|_| path.file_name().is_none()).unwrap_or(path.into()),
        );
        let mut folder = PatternFolder { path: path.into(), name, ..PatternFolder::default() };
        let meta = meta.map_or(Ok(Value::Null), |(path, bytes)| files::json_of(&path, &bytes?));
        let meta = meta.map_err(|damaged| folder.diagnostics.push(damaged)).unwrap_or_default();
        let from_name = Some(folder.id()).filter(|id| entry::is_plain_word(id)).map(String::from);
        folder.pattern_hash = entry::hash(&meta, "pattern_hash").ok().flatten().or(from_name);
        folder.structure_hash = meta["structure_hash"].as_str().map(String::from);
        let mut invalid = |cause| folder.diagnostics.push(Diagnostic::error(path.join("meta.json"), cause));
        folder.description = entry::description(&meta).map_err(&mut invalid).unwrap_or_default();
        folder.model_count = entry::count(&meta, "n_models").map_err(invalid).unwrap_or_default();
        folder.models = entry::strings(&meta["models"]);
        folder.other_comments = serde_json::from_value(meta["other_comments"].clone()).unwrap_or_default();
        folder.allowed = entry::strings(&meta["check_allow"]);
        folder.is_ours = meta["repro_digest"].is_string();
        folder.point_digests = serde_json::from_value(meta["point_digests"].clone()).unwrap_or_default();

        let in_json = shapes.as_ref().is_some_and(|(path, _)| path.ends_with("shapes.json"));
        if let Some(shapes) = shapes {
            folder.read_points(shapes, bindings);
        }
        if folder.points.is_empty() && !in_json {
            folder.points.push(ListedPoint::new(None, InputSource::Code));
        }
        folder
    }

    /// The points of a shapes file under any name, wherever it is.
    pub(crate) fn of_shapes_file(path: &Path, bindings: &Bindings) -> PatternFolder {
        let parent = path.parent().unwrap_or(Path::new(""));
        let name =
            files::name(if path.file_stem().is_some_and(|stem| stem == "shapes") { parent } else { path });
        let mut folder = PatternFolder { path: parent.into(), name, ..PatternFolder::default() };
        folder.read_points((path.into(), files::bytes(path)), bindings);
        folder
    }

    /// The bytes of `repro.py`.
    pub fn read_repro(&self) -> Result<Vec<u8>, Diagnostic> {
        PatternFolder::read_repro_at(&self.path)
    }

    /// The bytes of `repro.py` in the folder at `path`.
    pub fn read_repro_at(path: &Path) -> Result<Vec<u8>, Diagnostic> {
        files::bytes(&path.join("repro.py"))
    }

    /// The last part of the name, by which the public layout's manifests know the folder.
    pub fn id(&self) -> &str {
        recanon_ir::folder::id(&self.name)
    }

    /// The models of `point` as this folder alone has them, with their occurrences. Prefer what
    /// [`Manifests::records_of`](crate::Manifests::records_of) says.
    pub fn models_of(&self, point: &ListedPoint) -> Vec<(String, Option<u64>)> {
        point.models.clone().unwrap_or_else(|| {
            // An older point names no model, except perhaps in its label.
            let in_label = |model: &&String| {
                model.rsplit('/').next().is_some_and(|short| point.label.starts_with(short))
            };
            let best = self.models.iter().filter(in_label).max_by_key(|model| model.len());
            best.map_or(&self.models[..], std::slice::from_ref)
                .iter()
                .map(|model| (model.clone(), None))
                .collect()
        })
    }

    /// The `pattern_hash` and the `structure_hash` in the `meta.json` of the folder at `path`, if it has them.
    pub fn recorded_hashes(path: &Path) -> [Option<String>; 2] {
        let meta = files::json(&path.join("meta.json")).unwrap_or_default();
        ["pattern_hash", "structure_hash"].map(|key| entry::hash(&meta, key).ok().flatten())
    }

    fn read_points(&mut self, file: File, bindings: &Bindings) {
        for point in shapes::read(file, bindings) {
            match point {
                Ok(point) => self.points.push(point),
                Err(diagnostic) => self.diagnostics.push(diagnostic),
            }
        }
    }
}
