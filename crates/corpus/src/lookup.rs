//! Finding `PATTERN[@POINT]` without reading the rest of the corpus.

use std::path::Path;

use recanon_ir::Diagnostic;
use recanon_scan::{Bindings, Manifests};

use crate::{CorpusError, Pattern, Point};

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

/// Reads what `name` means in the corpus at `root`: a folder or the start of its hash, then perhaps `@` and the
/// start of a point's id.
pub fn choose(root: &Path, name: &str, bindings: &Bindings) -> Result<Choice, CorpusError> {
    let (folder, point) = name.rsplit_once('@').map_or((name, None), |(folder, point)| (folder, Some(point)));
    let paths = recanon_scan::pattern_paths(root)?;
    let names: Vec<_> =
        paths.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy()).collect();
    let path = &paths[only("pattern", folder, &names)?];
    let (pattern, mut diagnostics) = Pattern::read(path, &Manifests::read(root)?, bindings);
    let Some(pattern) = pattern else {
        return Err(diagnostics.pop().unwrap_or_else(|| Diagnostic::error(path, "there is no point")).into());
    };
    let ids: Vec<_> = pattern.points.iter().map(|point| &point.id).collect();
    let position = point.map_or(Ok(0), |point| only("point", point, &ids))?;
    Ok(Choice { pattern, names_point: point.is_some(), diagnostics, position })
}

/// The position of `name`, or else of the one name that starts with it, or has a part that does.
fn only(kind: &'static str, name: &str, names: &[impl AsRef<str>]) -> Result<usize, CorpusError> {
    if let Some(position) = names.iter().position(|full| full.as_ref() == name) {
        return Ok(position);
    }
    let fits = |full: &str| full.starts_with(name) || full.split('_').any(|part| part.starts_with(name));
    match &(0..names.len()).filter(|&at| fits(names[at].as_ref())).collect::<Vec<_>>()[..] {
        [] => Err(CorpusError::Missing { kind, name: name.into() }),
        [position] => Ok(*position),
        several => {
            let candidates = several.iter().map(|&at| names[at].as_ref().into()).collect();
            Err(CorpusError::Ambiguous { name: name.into(), candidates })
        }
    }
}
