//! Finding `PATTERN[@POINT]` without reading the rest of the corpus.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use recanon_ir::Diagnostic;
use recanon_scan::{Bindings, PatternFolder};

use crate::{CorpusError, Pattern, Point, attribution};

/// Digits in a pattern hash or a structure hash.
const HASH_DIGITS: usize = 12;

/// The least of a structure hash for which the programs that do not record theirs are parsed.
const DIGITS_WORTH_PARSING: usize = 6;

/// A pattern, and one of its points.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice {
    /// The pattern.
    pub pattern: Pattern,
    /// Whether the name had an `@POINT`. Without one, the first point is chosen.
    pub names_point: bool,
    /// What could not be read of the pattern's folder.
    pub diagnostics: Vec<Diagnostic>,
    position: usize,
}

impl Choice {
    /// The chosen point.
    pub fn point(&self) -> &Point {
        &self.pattern.points[self.position]
    }
}

/// Reads what `name` means in the corpus at `root`: a folder's name, the path of a folder in any corpus, or the
/// start of a pattern hash or structure hash; then perhaps `@` and a point's label or the start of its id.
pub fn choose(root: &Path, name: &str, bindings: &Bindings) -> Result<Choice, CorpusError> {
    recanon_scan::read_whole(&root_for(root, name), || choose_once(root, name, bindings))?
}

fn choose_once(root: &Path, name: &str, bindings: &Bindings) -> Result<Choice, CorpusError> {
    let (folder, point) = split(root, name);
    let path = as_path(root, folder).map_or_else(|| find_folder(root, folder, bindings), Ok)?;
    let (pattern, mut diagnostics) = Pattern::read(&path, bindings);
    let Some(mut pattern) = pattern else {
        return Err(diagnostics.pop().unwrap_or_else(|| Diagnostic::error(path, "there is no point")).into());
    };
    let (manifests, damaged) = attribution::manifests(&root_for(root, name));
    attribution::attribute(&mut pattern, &manifests);
    let position = point.map_or(Ok(0), |point| find_point(&pattern.points, point, &diagnostics))?;
    diagnostics.extend(damaged);
    Ok(Choice { pattern, names_point: point.is_some(), diagnostics, position })
}

/// The corpus that [`choose`] reads: the one at `root`, unless `name` is the path of a folder. A folder that is
/// in no corpus stands for itself.
pub fn root_for(root: &Path, name: &str) -> PathBuf {
    match as_path(root, split(root, name).0) {
        Some(path) => {
            let holder = path.canonicalize().ok().and_then(|path| Some(path.parent()?.to_path_buf()));
            let canonical = holder.filter(|holder| holder.ends_with("canonical"));
            canonical.and_then(|canonical| Some(canonical.parent()?.into())).unwrap_or(path)
        }
        None => recanon_scan::root_of(root).unwrap_or_else(|| root.into()),
    }
}

/// Where the pattern is that [`choose`] has found for `name`.
pub fn folder_of(root: &Path, name: &str, choice: &Choice) -> PathBuf {
    let root = root_for(root, name);
    Some(root.join("canonical").join(&choice.pattern.name)).filter(|folder| folder.exists()).unwrap_or(root)
}

pub(crate) fn folder_name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// A path may have an `@` of its own.
fn split<'a>(root: &Path, name: &'a str) -> (&'a str, Option<&'a str>) {
    let parts = name.rsplit_once('@').filter(|_| as_path(root, name).is_none());
    parts.map_or((name, None), |(folder, point)| (folder, Some(point)))
}

/// The pattern folder that `name` is the path of, or the path of whose `repro.py` it is. A bare word is looked up
/// in the corpus if there is one.
fn as_path(root: &Path, name: &str) -> Option<PathBuf> {
    let is_bare = !name.contains('/') && ![".", "repro.py"].contains(&name);
    if name.is_empty() || (is_bare && recanon_scan::root_of(root).is_some()) {
        return None;
    }
    let path = Path::new(name);
    let folder = if path.ends_with("repro.py") { path.with_file_name(".") } else { path.into() };
    folder.join("repro.py").exists().then(|| folder.components().collect())
}

fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Where each hash in a folder's name starts: the last part and, in a split folder, the one before.
fn hash_starts(name: &str) -> impl Iterator<Item = usize> {
    let (rest, last) = name.rsplit_once('_').unwrap_or(("", name));
    let before = recanon_ir::folder::id(rest);
    let is_split = before.len() == HASH_DIGITS && is_hex(before);
    is_hex(last)
        .then(|| name.len() - last.len())
        .into_iter()
        .chain(is_split.then(|| rest.len() - before.len()))
}

/// Looks in the names first, and opens files only if none fits.
fn find_folder(root: &Path, name: &str, bindings: &Bindings) -> Result<PathBuf, CorpusError> {
    let mut paths = recanon_scan::pattern_paths(root)?;
    let starts = |hash: &str| !name.is_empty() && hash.starts_with(name);
    let in_name = |path: &PathBuf| {
        let full = folder_name(path);
        hash_starts(&full).any(|at| starts(&full[at..]) || (name.len() > at && starts(&full)))
    };
    let recorded =
        |path: &PathBuf| PatternFolder::recorded_hashes(path).iter().flatten().any(|hash| starts(hash));
    let computed = |path: &PathBuf| {
        (DIGITS_WORTH_PARSING..=HASH_DIGITS).contains(&name.len())
            && is_hex(name)
            && PatternFolder::recorded_hashes(path)[1].is_none()
            && Pattern::read(path, bindings)
                .0
                .and_then(|it| it.structure_hash())
                .is_some_and(|it| starts(&it))
    };
    let tests: [Test<PathBuf>; 4] = [&|path| folder_name(path) == name, &in_name, &recorded, &computed];
    let position = only("pattern", name, &paths, &tests, |path| folder_name(path).into())?;
    Ok(paths.swap_remove(position))
}

fn find_point(points: &[Point], name: &str, diagnostics: &[Diagnostic]) -> Result<usize, CorpusError> {
    // A label starts with a model, which depends on the corpus that it was copied from.
    let end = name.rsplit('_').next().unwrap_or(name);
    let exact = points.iter().position(|point| point.id == name);
    let tests: [Test<Point>; 3] = [
        &|point| point.label == name,
        &|point| point.listing.has_id && !name.is_empty() && point.id.starts_with(name),
        &|point| point.listing.has_id && point.id == end,
    ];
    exact.map_or_else(|| only("point", name, points, &tests, |point| point.id.clone()), Ok).map_err(|error| {
        let prefix = format!("point {end}");
        let damaged = diagnostics.iter().find(|it| !end.is_empty() && it.message.starts_with(&prefix));
        damaged.filter(|_| matches!(error, CorpusError::Missing { .. })).map_or(error, |it| it.clone().into())
    })
}

type Test<'a, T> = &'a (dyn Fn(&T) -> bool + Sync);

/// The position of the one item that passes the first of `tests` that any passes.
fn only<T: Sync>(
    kind: &'static str,
    name: &str,
    items: &[T],
    tests: &[Test<T>],
    full_name: impl Fn(&T) -> String,
) -> Result<usize, CorpusError> {
    let passing = tests.iter().map(|test| items.par_iter().positions(test).collect::<Vec<_>>());
    match &{ passing }.find(|positions| !positions.is_empty()).unwrap_or_default()[..] {
        [] => Err(CorpusError::Missing { kind, name: name.into() }),
        [position] => Ok(*position),
        several => {
            let candidates = several.iter().map(|&at| full_name(&items[at])).collect();
            Err(CorpusError::Ambiguous { name: name.into(), candidates })
        }
    }
}
