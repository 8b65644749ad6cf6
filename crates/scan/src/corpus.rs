//! A stored corpus as a stream of sources, one for each pattern.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use recanon_ir::Diagnostic;
use recanon_ir::folder::{DEFINING_FILES, is_oracle};
use recanon_ir::stage::{Message, Notice, Origin, Record, Source, SourceFolder, StoredPoint};

use crate::shapes::ListedPoint;
use crate::sink::Sink;
use crate::{Bindings, Manifests, Naming, PatternFolder, ScanError, entry, files};

/// The corpus that `path` is, or is the `canonical` folder of.
pub fn root_of(path: &Path) -> Option<PathBuf> {
    let holds_patterns = |canonical: &Path| {
        canonical
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .any(|entry| entry.path().join("repro.py").exists())
    };
    let canonical = path.join("canonical");
    if (canonical.is_dir() && path.join("manifest.json").exists()) || holds_patterns(&canonical) {
        return Some(path.into());
    }
    path.parent().filter(|_| path.ends_with("canonical") && holds_patterns(path)).map(PathBuf::from)
}

/// The pattern folders of the corpus at `root`, sorted by name.
pub fn pattern_paths(root: &Path) -> Result<Vec<PathBuf>, ScanError> {
    let canonical = root_of(root).ok_or_else(|| ScanError::NoCorpus(root.into()))?.join("canonical");
    let paths = canonical.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(|error| Diagnostic::error(&canonical, error))?;
    paths.retain(|path| DEFINING_FILES.iter().any(|name| path.join(name).exists()));
    paths.sort();
    Ok(paths)
}

/// Reads the points of a corpus, of one pattern folder, or of one shapes file.
pub fn read_points(path: &Path, bindings: &Bindings) -> Result<Vec<PatternFolder>, ScanError> {
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    let root = real.ancestors().take(4).find_map(root_of).unwrap_or(real);
    files::read_whole(&root, || read_points_once(path, bindings))?
}

fn read_points_once(path: &Path, bindings: &Bindings) -> Result<Vec<PatternFolder>, ScanError> {
    if path.metadata().map_err(|error| Diagnostic::error(path, error))?.is_file() {
        let folder =
            path.parent().filter(|_| path.ends_with("repro.py")).map(|folder| Path::new(".").join(folder));
        let read = |folder: PathBuf| PatternFolder::read(&folder, bindings);
        return Ok(vec![folder.map_or_else(|| PatternFolder::of_shapes_file(path, bindings), read)]);
    }
    if ["shapes.json", "shapes.txt", "repro.py"].iter().any(|name| path.join(name).exists()) {
        return Ok(vec![PatternFolder::read(path, bindings)]);
    }
    Ok(pattern_paths(path)?.iter().map(|path| PatternFolder::read(path, bindings)).collect())
}

/// Sends a corpus whose points are to go into another, without the models that are `recaptured` beside it.
pub(crate) fn scan_as_captures(
    root: &Path,
    naming: &Naming,
    bindings: &Bindings,
    recaptured: &BTreeSet<String>,
    sink: &mut Sink,
) -> Result<(), ScanError> {
    let (messages, models, manifests) =
        files::read_whole(root, || read_as_captures(root, naming, bindings, recaptured))??;
    messages.into_iter().try_for_each(|message| sink.send(message))?;
    for (model, old_name) in &models {
        sink.model(model, manifests.sources.get(old_name))?;
        let Some(folder) = recanon_ir::folder::of_model(old_name).map(|it| root.join(it)) else { continue };
        let listed = files::json(&folder.join(recanon_ir::folder::REGIONS)).unwrap_or_default();
        sink.graphs(model, folder, listed["regions"].clone())?;
    }
    sink.send(Message::Notice(Notice::Corpus { root: root.into(), models }))
}

/// Each model's new name, with its old one.
type Renamed = BTreeMap<String, String>;

fn read_as_captures(
    root: &Path,
    naming: &Naming,
    bindings: &Bindings,
    recaptured: &BTreeSet<String>,
) -> Result<(Vec<Message<Source>>, Renamed, Manifests), ScanError> {
    let (manifests, mut messages) = (Manifests::read(root)?, Vec::new());
    let mut models: Renamed =
        manifests.models.keys().map(|model| (naming.key(model), model.clone())).collect();
    let mut unclaimed = manifests.entries.keys().cloned().collect::<BTreeSet<_>>();
    for path in pattern_paths(root)? {
        let mut folder = PatternFolder::read(&path, bindings);
        messages.extend(folder.diagnostics.drain(..).map(Message::from));
        for id in folder.points.iter().filter_map(|point| point.id.clone()) {
            unclaimed.remove(&(folder.name.clone(), id));
        }
        let source_folder = Arc::new(source_folder(&folder));
        let mut source = match source(folder, &manifests, false) {
            Ok(source) => source,
            Err(unreadable) => {
                messages.push(unreadable.into());
                continue;
            }
        };
        let comments = source.other_comments.into_iter();
        source.other_comments = comments.map(|(model, comments)| (naming.key(&model), comments)).collect();
        for (record, _) in &mut source.calls {
            record.source_folder = Some(source_folder.clone());
            if let Some(Origin { model, .. }) = &mut record.origin {
                let old_name = std::mem::replace(model, naming.key(model));
                models.insert(model.clone(), old_name);
            }
        }
        source
            .calls
            .retain(|(record, _)| record.origin.as_ref().is_none_or(|it| !recaptured.contains(&it.model)));
        messages.extend((!source.calls.is_empty()).then_some(Message::Item(source)));
    }
    let missing = |(dir, point)| {
        Diagnostic::error(root.join("manifest.json"), format!("the point {dir}@{point} is missing"))
    };
    messages.extend(unclaimed.into_iter().map(missing).map(Message::from));
    models.retain(|model, _| !recaptured.contains(model));
    Ok((messages, models, manifests))
}

fn source_folder(folder: &PatternFolder) -> SourceFolder {
    let mut entries = folder.path.read_dir().into_iter().flatten().flatten();
    let mut source = SourceFolder::default();
    source.has_oracle =
        entries.any(|entry| is_oracle(&entry.file_name().to_string_lossy()) && entry.path().is_file());
    (source.name, source.path, source.is_ours) = (folder.name.clone(), folder.path.clone(), folder.is_ours);
    source
}

pub(crate) fn source(
    folder: PatternFolder,
    manifests: &Manifests,
    listed_only: bool,
) -> Result<Source, Diagnostic> {
    let mut source = Source::default();
    source.path = folder.path.join("repro.py");
    source.bytes = folder.read_repro()?;
    for (position, point) in folder.points.iter().enumerate() {
        let mut records = records(&folder, position, point, manifests, listed_only);
        if records.is_empty() {
            records.push(Record::default());
        }
        for mut record in records {
            record.pattern_hash = record.pattern_hash.or_else(|| folder.pattern_hash.clone());
            // The id of an added point may stand in for a hash that was taken; the hash is computed again.
            record.shape_hash = record.shape_hash.or_else(|| point.id.clone().filter(|_| !point.added));
            record.point = point
                .id
                .as_ref()
                .map(|id| StoredPoint::new(id.clone(), point.added, folder.point_digests.get(id).cloned()));
            source.calls.push((record, point.inputs.clone()));
        }
    }
    source.description = folder.description;
    source.other_comments = folder.other_comments;
    Ok(source)
}

/// Who uses a point, according to the best evidence that the layout has.
fn records(
    folder: &PatternFolder,
    position: usize,
    point: &ListedPoint,
    manifests: &Manifests,
    listed_only: bool,
) -> Vec<Record> {
    let (hash, id) = (folder.pattern_hash.as_deref(), point.id.as_deref());
    if let Some(records) = manifests.records_of(&folder.name, hash, id, point.models.is_some()) {
        return records.to_vec();
    }
    let listed = |model: &String| manifests.users_of(folder).any(|user| user == model);
    let models = folder.models_of(point).into_iter().filter(|(model, _)| !listed_only || listed(model));
    let record = |(model, occurrences): (String, Option<u64>)| {
        let mut origin = entry::origin(
            &model,
            position,
            &format!("{}@{}", folder.name, point.id.as_ref().unwrap_or(&position.to_string())),
        );
        origin.occurrences = occurrences;
        let mut record = Record::default();
        record.origin = Some(origin);
        record
    };
    models.map(record).collect()
}
