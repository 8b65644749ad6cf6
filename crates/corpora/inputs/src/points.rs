//! The points that shapes files list, and their names.

use std::path::PathBuf;
use std::{fs, io};

use recanon_ir::Inputs;
use recanon_ir::stage::InputSource;
use recanon_scan::{ListedPoint, PatternFolder};

/// Why a name means no point, or a point has no inputs.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PointError {
    /// No folder has this name or hash.
    #[error("there is no pattern `{0}`")]
    NoPattern(String),
    /// No point has this name.
    #[error("there is no point `{0}`")]
    NoPoint(String),
    /// The name fits all of these.
    #[error("`{0}` could mean {count} points, such as {some}", count = .1.len(), some = .1[..3.min(.1.len())].join(", "))]
    Ambiguous(String, Vec<String>),
    /// Its inputs are in a program that cannot be read.
    #[error("could not read repro.py")]
    Unreadable(#[from] io::Error),
    /// Its inputs are not understood.
    #[error(transparent)]
    Parse(#[from] recanon_parse::ParseError),
}

/// One entry of a shapes file.
#[derive(Clone, Copy, Debug)]
pub struct Point<'a> {
    folder: &'a PatternFolder,
    position: usize,
}

impl<'a> Point<'a> {
    /// In the order of its file.
    pub fn all_of(folder: &'a PatternFolder) -> impl Iterator<Item = Point<'a>> {
        (0..folder.points.len()).map(move |position| Point { folder, position })
    }

    fn listed(&self) -> &'a ListedPoint {
        &self.folder.points[self.position]
    }

    /// The shape hash or, in the older forms that have none, the position.
    fn id(&self) -> String {
        self.listed().id.clone().unwrap_or_else(|| self.position.to_string())
    }

    /// `PATTERN@POINT`.
    pub fn name(&self) -> String {
        format!("{}@{}", self.folder.name, self.id())
    }

    /// Where its folder lists points.
    pub fn shapes_file(&self) -> PathBuf {
        self.folder.path.join("shapes.json")
    }

    /// From its entry, or from its folder's program if that is where they are.
    pub fn inputs(&self) -> Result<Inputs, PointError> {
        Ok(match &self.listed().inputs {
            InputSource::Specs(inputs) => inputs.clone(),
            InputSource::Signature(text) => recanon_parse::parse_signature(text)?,
            _ => {
                let code = fs::read(self.folder.path.join("repro.py"))?;
                recanon_parse::parse_region(&code)?.inputs
            }
        })
    }

    /// The point that the start of a shape hash, or `PATTERN@HASH`, means: once for each time that it is listed.
    pub fn named(name: &str, folders: &'a [PatternFolder]) -> Result<Vec<Point<'a>>, PointError> {
        let (pattern, hash) = name.rsplit_once('@').unwrap_or(("", name));
        let mut patterns: Vec<_> = folders.iter().filter(|folder| folder.name == pattern).collect();
        if patterns.is_empty() {
            let hashes = |folder: &'a PatternFolder| [Some(folder.id()), folder.pattern_hash.as_deref()];
            let is_named = |folder: &&'a PatternFolder| {
                folder.name.starts_with(pattern)
                    || hashes(folder).iter().flatten().any(|hash| hash.starts_with(pattern))
            };
            patterns = folders.iter().filter(is_named).collect();
        }
        if patterns.is_empty() {
            return Err(PointError::NoPattern(pattern.into()));
        }
        // A label is a model's name and then the hash.
        let has_id = patterns.iter().copied().flat_map(Point::all_of).any(|point| point.id() == hash);
        let hash = hash.rsplit_once('_').filter(|_| !has_id).map_or(hash, |(_, hash)| hash);
        let mut found: Vec<_> = patterns.iter().copied().flat_map(Point::all_of).collect();
        found.retain(|point| point.id().starts_with(hash));
        if found.iter().any(|point| point.id() == hash) {
            found.retain(|point| point.id() == hash);
        }
        if hash.is_empty() {
            found.retain(|point| point.position == 0);
        }

        let mut names: Vec<_> = found.iter().map(Point::name).collect();
        names.sort();
        names.dedup();
        match names.len() {
            0 => Err(PointError::NoPoint(name.into())),
            1 => Ok(found),
            _ => Err(PointError::Ambiguous(name.into(), names)),
        }
    }
}
