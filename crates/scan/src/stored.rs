//! The folders of the corpus that is being updated, and where they and its manifests disagree.

use std::collections::BTreeSet;
use std::path::Path;

use recanon_ir::{Diagnostic, Severity};

use crate::sink::Sink;
use crate::{Bindings, Manifests, PatternFolder, ScanError, corpus};

/// Sends the folders `names`. One that cannot be read whole is held back, as is one that seems to have been renamed.
/// If the run is `collecting` what the manifests do not list, those must be beyond doubt.
pub(crate) fn scan(root: &Path, names: &[String], collecting: bool, sink: &Sink) -> Result<(), ScanError> {
    let (manifests, canonical) = (Manifests::read(root)?, root.join("canonical"));
    let read = names.iter().map(|name| PatternFolder::read(&canonical.join(name), &Bindings::new()));
    let folders: Box<dyn Iterator<Item = PatternFolder>> = if collecting {
        let folders: Vec<_> = read.collect();
        disagreement(&manifests, &folders)
            .map_or(Ok(()), |what| Err(ScanError::Disagreement(root.into(), what)))?;
        Box::new(folders.into_iter())
    } else {
        Box::new(read)
    };
    let homeless = manifests.entries.keys().filter(|(dir, _)| !canonical.join(dir).is_dir());
    let homeless: BTreeSet<&String> = homeless.map(|(_, point)| point).collect();
    for mut folder in folders {
        let whole = is_whole(&folder);
        folder.diagnostics.drain(..).try_for_each(|diagnostic| sink.report(diagnostic))?;
        if !homeless.is_empty() && unlisted(&manifests, &folder).any(|(point, _)| homeless.contains(point)) {
            let warning =
                "manifest.json has this folder under another name, so it is left alone; correct `dir` there";
            sink.report(Diagnostic::warning(folder.path, warning))?;
        } else if whole {
            let name = folder.name.clone();
            sink.source(corpus::source(folder, &manifests, collecting).map(|mut source| {
                source.folder = Some(name);
                source
            }))?;
        }
    }
    Ok(())
}

fn is_whole(folder: &PatternFolder) -> bool {
    folder.diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error)
}

/// Each point that names a model which the manifest has, but does not give that point.
fn unlisted<'a>(
    manifests: &Manifests,
    folder: &'a PatternFolder,
) -> impl Iterator<Item = (&'a String, &'a String)> {
    let points = folder.points.iter().filter_map(|point| Some((point.id.as_ref()?, point.models.as_ref()?)));
    let uses = points.flat_map(|(id, models)| models.iter().map(move |(model, _)| (id, model)));
    uses.filter(|&(id, model)| {
        let entries = manifests.entries.get(&(folder.name.clone(), id.clone())).into_iter().flatten();
        manifests.names_points
            && manifests.models.contains_key(model)
            && entries.filter_map(|record| record.origin.as_ref()).all(|origin| origin.model != *model)
    })
}

/// The first. A model that the manifests lack altogether is none: that is how one is retired.
fn disagreement(manifests: &Manifests, folders: &[PatternFolder]) -> Option<String> {
    let missing_point = manifests.entries.keys().find_map(|(dir, id)| {
        let has_point = |it: &PatternFolder| it.points.iter().any(|point| point.id.as_ref() == Some(id));
        match folders.binary_search_by(|folder| folder.name.cmp(dir)).map(|index| &folders[index]) {
            Ok(folder) if has_point(folder) || !is_whole(folder) => None,
            Ok(_) => Some(format!("the manifest names the point {dir}@{id}, which that folder lacks")),
            Err(_) => Some(format!("the manifest names the folder {dir}, which is missing")),
        }
    });
    let ids: BTreeSet<&str> = folders.iter().map(PatternFolder::id).collect();
    let missing_folder = || {
        let id = manifests.users.keys().find(|id| !ids.contains(id.as_str()))?;
        Some(format!("a manifest lists the pattern {id}, and no folder's name ends in that"))
    };
    let missing_entry = || {
        folders.iter().find_map(|folder| {
            let (id, model) = unlisted(manifests, folder).next()?;
            Some(format!(
                "{}@{id} names the model `{model}`, but the manifest does not give it that point",
                folder.name
            ))
        })
    };
    missing_point.or_else(missing_folder).or_else(missing_entry)
}
