//! What was read and written.

use std::path::PathBuf;

use recanon_ir::Diagnostic;

/// What [`parse`](crate::parse()) did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ParseReport {
    /// The logs that were read.
    pub logs: Vec<PathBuf>,
    /// The files of events that were written.
    pub files: Vec<ParsedFile>,
    /// How many pieces of the input were skipped or altered.
    pub damaged: usize,
    /// What was damaged, and what was odd.
    pub diagnostics: Vec<Diagnostic>,
}

/// One file of events.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ParsedFile {
    /// Relative to the output folder.
    pub path: PathBuf,
    /// Recorded compilations, each hash once.
    pub compilations: usize,
    /// Compilations that were made up for launches that have none.
    pub stand_ins: usize,
    /// Launches.
    pub launches: usize,
    /// Events of other types, which were copied.
    pub other_events: usize,
}
