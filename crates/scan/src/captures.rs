//! Finding the model folders under a root, and the captures in each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;
use recanon_ir::stage::{InputSource, Message, Record, Source};

use crate::graphs::{TOOL_FOLDERS, is_runnable};
use crate::index::Index;
use crate::sink::Sink;
use crate::{Bindings, Scan, ScanError, corpus, entry, files};

const INDEX: &str = "index.json";

fn is_region(name: &str) -> bool {
    name.starts_with("region_") && name.ends_with(".py")
}

pub(crate) fn scan(root: &Path, scan: &Scan, sink: &mut Sink) -> Result<(), ScanError> {
    let Scan { naming, bindings, .. } = scan;
    if root.metadata().map_err(|error| Diagnostic::error(root, error))?.is_file() {
        let folder = root.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        return match files::name(root) {
            name if name == INDEX => {
                model(folder, &[name].into(), &naming.of_folder(folder, folder), bindings, sink)
            }
            _ => {
                let model = naming.of_file(root, folder);
                sink.model(&model, None)?;
                sink.source(unlisted(root.into(), &model, 0))
            }
        };
    }
    let (folders, corpora) = find(root, sink)?;
    let own_corpus = corpus::root_of(root);
    if folders.is_empty() && own_corpus.is_none() {
        return Err(ScanError::NoCaptures(root.into()));
    }
    let updated = scan.stored.as_ref().and_then(|(corpus, _)| corpus.canonicalize().ok());
    for inner in corpora.iter().filter(|inner| *inner != root && inner.canonicalize().ok() != updated) {
        sink.report(Diagnostic::warning(
            inner,
            "a corpus inside a folder of captures is not read; name it by itself",
        ))?;
    }
    let others = sink.models().clone();
    folders.iter().try_for_each(|(folder, names)| {
        model(folder, names, &naming.of_folder(folder, root), bindings, sink)
    })?;
    let recaptured = sink.models() - &others;
    own_corpus.map_or(Ok(()), |corpus| corpus::scan_as_captures(&corpus, naming, bindings, &recaptured, sink))
}

/// For each folder, the names of its index and captures.
type ModelFolders = BTreeMap<PathBuf, BTreeSet<String>>;

/// The folders that have an index or a capture, and those that are a corpus.
fn find(root: &Path, sink: &Sink) -> Result<(ModelFolders, Vec<PathBuf>), ScanError> {
    let (mut folders, mut corpora) = (ModelFolders::new(), Vec::new());
    let walk = files::walk(root, |entry| {
        let name = entry.file_name();
        let corpus = entry
            .path()
            .parent()
            .filter(|_| name == "canonical" && entry.depth() > 0)
            .and_then(corpus::root_of);
        let in_corpus = corpus.is_some();
        corpora.extend(corpus);
        entry.depth() == 0 || !(in_corpus || TOOL_FOLDERS.iter().any(|tool| name == *tool))
    });
    for entry in walk {
        match entry {
            Ok(entry) => {
                let name = files::name(entry.path());
                if let Some(folder) = entry.path().parent().filter(|_| !entry.file_type().is_dir())
                    && (name == INDEX || is_region(&name) || is_runnable(&name))
                {
                    folders.entry(folder.to_path_buf()).or_default().insert(name);
                }
            }
            Err(error) => {
                let path = error.path().unwrap_or(root);
                sink.report(match error.io_error() {
                    Some(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                        Diagnostic::warning(path, "a broken link")
                    }
                    Some(cause) => Diagnostic::error(path, cause),
                    None => Diagnostic::warning(path, "a link to a folder above it was not followed"),
                })?;
            }
        }
    }
    Ok((folders, corpora))
}

fn model(
    folder: &Path,
    names: &BTreeSet<String>,
    model: &str,
    bindings: &Bindings,
    sink: &mut Sink,
) -> Result<(), ScanError> {
    let mut rest: BTreeSet<&str> = names.iter().map(String::as_str).collect();
    let read = || Index::read(folder.join(INDEX)).map(|index| (index.messages(model, bindings), index));
    match rest.remove(INDEX).then(|| files::read_whole(folder, read).flatten()) {
        Some(Ok((messages, index))) => {
            sink.model(model, index.source.as_ref())?;
            sink.graphs(model, folder.into(), index.regions.clone())?;
            index.drops().map(Message::from).chain(messages).try_for_each(|message| sink.send(message))?;
            index.file_names().for_each(|name| _ = rest.remove(name));
            let left_out =
                |name: &&str| Diagnostic::warning(folder.join(name), "not listed in index.json, so not read");
            return rest
                .iter()
                .filter(|name| folder.join(name).exists())
                .map(left_out)
                .try_for_each(|warning| sink.report(warning));
        }
        Some(Err(damaged)) => sink.report(damaged)?,
        None if rest.iter().any(|name| is_region(name)) => {
            sink.report(Diagnostic::warning(
                folder,
                "there is no index.json; the region files are read without it",
            ))?;
        }
        None => {}
    }
    if !rest.is_empty() {
        sink.model(model, None)?;
    }
    rest.iter()
        .enumerate()
        .try_for_each(|(position, name)| sink.source(unlisted(folder.join(name), model, position)))
}

/// A file that no index describes. A region's name ends in its two hashes.
fn unlisted(path: PathBuf, model: &str, position: usize) -> Result<Source, Diagnostic> {
    let name = files::name(&path);
    let mut parts = name.trim_end_matches(".py").rsplit('_');
    let mut hash = |digits| {
        parts.next().filter(|part| part.len() == digits && part.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    let mut record = Record::default();
    record.origin = Some(entry::origin(model, position, &name));
    (record.shape_hash, record.pattern_hash) =
        hash(8).map(String::from).zip(hash(12).map(String::from)).unzip();
    let mut source = Source::default();
    source.bytes = files::bytes(&path)?;
    source.path = path;
    source.calls = vec![(record, InputSource::Code)];
    Ok(source)
}
