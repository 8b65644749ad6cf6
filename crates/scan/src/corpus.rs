//! A stored corpus as a stream of sources, one for each pattern.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use recanon_ir::folder::{DEFINING_FILES, is_generated};
use recanon_ir::stage::{Record, Source, StoredPoint};
use recanon_ir::{Diagnostic, Severity};

use crate::shapes::ListedPoint;
use crate::sink::Sink;
use crate::{Bindings, Manifests, Naming, PatternFolder, ScanError, entry};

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
    let manifests = Manifests::read(root)?;
    let mut models: BTreeSet<_> = manifests.models.keys().map(|model| naming.key(model)).collect();
    let mut unclaimed = manifests.entries.keys().cloned().collect::<BTreeSet<_>>();
    let mut with_own_files = 0;
    for path in pattern_paths(root)? {
        let mut folder = PatternFolder::read(&path, bindings);
        with_own_files += usize::from(has_own_files(&path));
        folder.diagnostics.drain(..).try_for_each(|diagnostic| sink.report(diagnostic))?;
        for id in folder.points.iter().filter_map(|point| point.id.clone()) {
            unclaimed.remove(&(folder.name.clone(), id));
        }
        let mut source = source(folder, &manifests, false);
        if let Ok(Source { calls, other_comments, .. }) = &mut source {
            *other_comments = std::mem::take(other_comments)
                .into_iter()
                .map(|(model, comments)| (naming.key(&model), comments))
                .collect();
            for origin in calls.iter_mut().filter_map(|(record, _)| record.origin.as_mut()) {
                origin.model = naming.key(&origin.model);
                models.insert(origin.model.clone());
            }
            calls.retain(|(record, _)| {
                record.origin.as_ref().is_none_or(|origin| !recaptured.contains(&origin.model))
            });
        }
        if !source.as_ref().is_ok_and(|source| source.calls.is_empty()) {
            sink.source(source)?;
        }
    }
    if with_own_files > 0 {
        let warning = format!(
            "only programs and points are read; other files, such as oracle.py, stay here ({with_own_files} folder(s) have some)"
        );
        sink.report(Diagnostic::warning(root, warning))?;
    }
    for (dir, point) in unclaimed {
        sink.report(Diagnostic::error(
            root.join("manifest.json"),
            format!("the point {dir}@{point} is missing"),
        ))?;
    }
    models.difference(recaptured).try_for_each(|model| sink.model(model))
}

fn has_own_files(folder: &Path) -> bool {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| !is_generated(&entry.file_name().to_string_lossy()))
}

/// Sends folders of the corpus that is being updated. One that cannot be read whole is held back.
pub(crate) fn scan_stored(
    root: &Path,
    names: &[String],
    listed_only: bool,
    sink: &Sink,
) -> Result<(), ScanError> {
    let manifests = Manifests::read(root)?;
    for name in names {
        let mut folder = PatternFolder::read(&root.join("canonical").join(name), &Bindings::new());
        let whole = folder.diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error);
        folder.diagnostics.drain(..).try_for_each(|diagnostic| sink.report(diagnostic))?;
        if whole {
            sink.source(source(folder, &manifests, listed_only).map(|mut source| {
                source.folder = Some(name.clone());
                source
            }))?;
        }
    }
    Ok(())
}

fn source(folder: PatternFolder, manifests: &Manifests, listed_only: bool) -> Result<Source, Diagnostic> {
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
            record.point = point.id.clone().map(|id| StoredPoint::new(id, point.added));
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
