//! Checks every point of a corpus, without Python or a GPU.
//!
//! ```
//! use recanon_check::{Code, check};
//!
//! let corpus = tempfile::tempdir()?;
//! let folder = corpus.path().join("canonical/pointwise_abc");
//! std::fs::create_dir_all(&folder)?;
//! std::fs::write(folder.join("repro.py"), "class Repro:\n def forward(self, x):\n  return aten.view.default(x, [4])")?;
//! std::fs::write(folder.join("shapes.txt"), "small: (T([2, 3], f32),)")?;
//!
//! let report = check(corpus.path(), &Default::default())?;
//! assert!(report.findings.iter().any(|finding| finding.code == Code::InputMismatch));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod duplicates;
mod finding;
mod folder;
mod pattern;
mod program;
mod records;
mod summary;

use std::path::Path;

use rayon::prelude::*;
use recanon_scan::{Bindings, Manifests, PatternFolder, ScanError};

use finding::Findings;
pub use finding::{Code, Finding};
pub use folder::Outputs;
use folder::{Checked, check_folder};

/// The outcome of [`check`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// How many patterns the corpus has.
    pub patterns: usize,
    /// How many points.
    pub points: usize,
    /// Sorted by folder and point.
    pub findings: Vec<Finding>,
    /// What each point that could be read returns.
    pub outputs: Vec<Outputs>,
}

/// Checks the corpus at `root` on the current rayon pool. `bindings` give values to symbolic points.
pub fn check(root: &Path, bindings: &Bindings) -> Result<Report, ScanError> {
    let corpus = recanon_scan::root_of(root).unwrap_or_else(|| root.into());
    recanon_scan::read_whole(&corpus, || check_once(root, bindings))?
}

fn check_once(root: &Path, bindings: &Bindings) -> Result<Report, ScanError> {
    let paths = recanon_scan::pattern_paths(root)?;
    let mut findings = Findings::default();
    let root = paths.first().and_then(|path| path.ancestors().nth(2)).unwrap_or(root);
    let manifests = Manifests::read(root).map_err(|error| findings.error(Code::Unreadable, None, error)).ok();
    let checked: Vec<Checked> = paths
        .par_iter()
        .map(|path| check_folder(PatternFolder::read(path, bindings), manifests.as_ref()))
        .collect();

    let folders: Vec<_> = checked.iter().map(|checked| &checked.folder).collect();
    manifests.iter().for_each(|manifests| records::check_missing(&folders, manifests, &mut findings));
    let mut report =
        Report { patterns: paths.len(), points: 0, findings: findings.list, outputs: Vec::new() };
    let duplicates = duplicates::originals(&checked);
    for (Checked { folder, mut findings, outputs, .. }, original) in checked.into_iter().zip(duplicates) {
        if let Some(original) = original {
            findings.warning(
                Code::DuplicateProgram,
                None,
                format!("it is the program of {original}, sizes and constants apart"),
            );
        }
        findings.list.retain(|finding| folder.allowed.iter().all(|code| code != finding.code.name()));
        report.points += folder.points.len();
        report.findings.extend(findings.list);
        report.outputs.extend(outputs);
    }
    report.findings.sort();
    report.findings.dedup();
    Ok(report)
}
