//! What to parse, and how.

use std::path::PathBuf;

/// Which ranks to parse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ranks {
    /// Every rank, and the logs that have none.
    #[default]
    All,
    /// This rank.
    One(u64),
    /// The logs that have no rank.
    Rankless,
}

/// How to [`parse`](crate::parse()).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ParseOptions {
    /// Which ranks to parse.
    pub ranks: Ranks,
    /// Replace the output of an earlier run.
    pub overwrite: bool,
    /// Write one file for each rank, rather than one for each Inductor frame.
    pub no_split: bool,
    /// Leave a log without a rank apart from the ranked log of the same process.
    pub no_pre_init_attribution: bool,
    /// Keep only the kernels whose name fits one of these, unless there are none.
    pub kernels: Vec<glob::Pattern>,
    /// Where to look for PyTorch's own logs, besides next to the trace.
    pub torch_trace_dir: Option<PathBuf>,
}

impl ParseOptions {
    pub(super) fn allows(&self, kernel: &str) -> bool {
        self.kernels.is_empty() || self.kernels.iter().any(|pattern| pattern.matches(kernel))
    }
}
