use std::path::PathBuf;

use crate::{Bindings, Naming};

/// What to read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scan {
    /// Folders of captures at any depth, single files, or corpora to take points from.
    pub captures: Vec<PathBuf>,
    /// How their models are named.
    pub naming: Naming,
    /// Values for the symbols of their points.
    pub bindings: Bindings,
    /// The corpus that is being updated, and those of its folders that take part.
    pub stored: Option<(PathBuf, Vec<String>)>,
    /// In that corpus, believe that a model uses a point only if the model's manifest lists the pattern, and stop
    /// if the manifests and the folders disagree.
    pub listed_models_only: bool,
}

impl Scan {
    /// Reads the captures under one path.
    pub fn of(path: impl Into<PathBuf>) -> Scan {
        Scan { captures: vec![path.into()], ..Scan::default() }
    }
}
