//! A corpus in memory, ready to be asked questions: which point a name means ([`choose`]), which points matter
//! ([`top`]) and what has changed ([`diff`]).
//!
//! ```
//! let root = tempfile::tempdir()?;
//! let folder = root.path().join("canonical/pointwise_0123456789ab");
//! std::fs::create_dir_all(&folder)?;
//! std::fs::write(folder.join("repro.py"), "class Repro:\n def forward(self, x):\n  return torch.ops.aten.exp.default(x)")?;
//! std::fs::write(folder.join("shapes.json"), r#"{"points": [{"shape_hash": "00c0ffee", "inputs": [[[8], "f32"]]}]}"#)?;
//!
//! let corpus = recanon_corpus::Corpus::read(root.path(), &Default::default())?;
//! assert_eq!(corpus.patterns[0].points[0].bytes, Some(2 * 8 * 4));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cache;
mod captures;
pub mod diff;
mod error;
mod lookup;
mod pattern;
mod places;
pub mod top;
mod usage;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use recanon_ir::Diagnostic;
use recanon_scan::{Bindings, ScanError};

pub use cache::Cache;
pub use error::CorpusError;
pub use lookup::{Choice, choose, root_for};
pub use pattern::{Pattern, Point};
pub use places::Places;
pub use usage::Usage;

/// Every pattern of a corpus that could be read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Corpus {
    /// Sorted by name.
    pub patterns: Vec<Pattern>,
    /// What could not be read.
    pub diagnostics: Vec<Diagnostic>,
}

/// What reading one folder gives.
type Read = (Option<Pattern>, Vec<Diagnostic>);

impl Corpus {
    /// Reads the corpus at `root` on the current rayon pool. `bindings` give values to symbolic points.
    pub fn read(root: &Path, bindings: &Bindings) -> Result<Corpus, CorpusError> {
        Corpus::read_with(root, |paths| paths.par_iter().map(|path| Pattern::read(path, bindings)).collect())
    }

    /// As [`Corpus::read`], with the same result, but parses only the folders that `cache` does not hold.
    pub fn read_cached(root: &Path, bindings: &Bindings, cache: &Cache) -> Result<Corpus, CorpusError> {
        Corpus::read_with(root, |paths| cache.read(root, paths, bindings))
    }

    fn read_with(root: &Path, read: impl Fn(&[PathBuf]) -> Vec<Read> + Sync) -> Result<Corpus, CorpusError> {
        recanon_scan::read_whole(&root_for(root, ""), || Corpus::read_once(root, &read))?
    }

    fn read_once(root: &Path, read: impl Fn(&[PathBuf]) -> Vec<Read> + Sync) -> Result<Corpus, CorpusError> {
        let paths = recanon_scan::pattern_paths(root)?;
        let root = recanon_scan::root_of(root).ok_or_else(|| ScanError::NoCorpus(root.into()))?;
        let (folders, (manifests, damaged)) = rayon::join(|| read(&paths), || usage::manifests(&root));
        let mut corpus =
            Corpus { patterns: Vec::with_capacity(paths.len()), diagnostics: Vec::from_iter(damaged) };
        let mut reported = BTreeSet::new();
        for (path, (pattern, diagnostics)) in paths.iter().zip(folders) {
            reported.extend((!diagnostics.is_empty()).then(|| lookup::folder_name(path)));
            corpus.patterns.extend(pattern);
            corpus.diagnostics.extend(diagnostics);
        }
        corpus.patterns.par_iter_mut().for_each(|pattern| usage::attribute(pattern, &manifests));
        let missing =
            usage::missing_points(&root, &manifests, &corpus.patterns, |dir| reported.contains(dir));
        corpus.diagnostics.extend(missing);
        Ok(corpus)
    }
}
