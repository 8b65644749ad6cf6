//! Reading every folder of a corpus.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use recanon_ir::Diagnostic;
use recanon_scan::{Bindings, ScanError};

use crate::pattern::Read;
use crate::{Cache, CorpusError, Pattern, attribution, lookup, root_for};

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
        let (folders, (manifests, damaged)) = rayon::join(|| read(&paths), || attribution::manifests(&root));
        let mut corpus =
            Corpus { patterns: Vec::with_capacity(paths.len()), diagnostics: Vec::from_iter(damaged) };
        let mut reported = BTreeSet::new();
        for (path, (pattern, diagnostics)) in paths.iter().zip(folders) {
            reported.extend((!diagnostics.is_empty()).then(|| lookup::folder_name(path)));
            corpus.patterns.extend(pattern);
            corpus.diagnostics.extend(diagnostics);
        }
        corpus.patterns.par_iter_mut().for_each(|pattern| attribution::attribute(pattern, &manifests));
        let missing =
            attribution::missing_points(&root, &manifests, &corpus.patterns, |dir| reported.contains(dir));
        corpus.diagnostics.extend(missing);
        Ok(corpus)
    }
}
