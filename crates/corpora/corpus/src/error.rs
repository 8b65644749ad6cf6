use recanon_ir::Diagnostic;
use recanon_scan::ScanError;

/// Why a corpus, or the point asked for, could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CorpusError {
    /// There is no corpus there.
    #[error(transparent)]
    Scan(#[from] ScanError),
    /// A file that the answer depends on cannot be read.
    #[error(transparent)]
    Unreadable(#[from] Diagnostic),
    /// Nothing has this name.
    #[error("there is no {kind} `{name}`")]
    Missing {
        /// `pattern` or `point`.
        kind: &'static str,
        /// The name as given.
        name: String,
    },
    /// Several patterns or points have names that start like this.
    #[error("`{name}` could mean {}, among {} in all", .candidates[..3.min(.candidates.len())].join(" or "), .candidates.len())]
    Ambiguous {
        /// The name as given.
        name: String,
        /// The full names.
        candidates: Vec<String>,
    },
}
