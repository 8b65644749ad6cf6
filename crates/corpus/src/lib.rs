//! A stored corpus in memory, ready to be asked questions.

mod error;
mod lookup;
mod pattern;

use std::path::Path;

use rayon::prelude::*;
use recanon_ir::Diagnostic;
use recanon_scan::{Bindings, Manifests};

pub use error::CorpusError;
pub use lookup::{Choice, choose};
pub use pattern::{Pattern, Point, Usage};

/// Every pattern of a corpus that could be read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Corpus {
    /// Sorted by name.
    pub patterns: Vec<Pattern>,
    /// What could not be read.
    pub diagnostics: Vec<Diagnostic>,
}

impl Corpus {
    /// Reads the corpus at `root` on the current rayon pool. `bindings` give values to symbolic points.
    pub fn read(root: &Path, bindings: &Bindings) -> Result<Corpus, CorpusError> {
        let paths = recanon_scan::pattern_paths(root)?;
        let manifests = Manifests::read(root)?;
        let read = paths.par_iter().map(|path| Pattern::read(path, &manifests, bindings));
        let (patterns, diagnostics): (Vec<_>, Vec<_>) = read.unzip();
        Ok(Corpus { patterns: patterns.into_iter().flatten().collect(), diagnostics: diagnostics.concat() })
    }
}
