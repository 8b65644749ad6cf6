use recanon_ir::Diagnostic;
use serde::Serialize;

/// What a run did, or would do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The folders that took part, sorted by name.
    pub patterns: Vec<PatternReport>,
    /// The models whose captures arrived, sorted.
    pub models: Vec<String>,
    /// Those of them that the corpus had already, and whose entries were replaced.
    pub replaced_models: Vec<String>,
    /// The models that were dropped because they did not arrive.
    pub dropped_models: Vec<String>,
    /// The stored models that did not arrive, and stay.
    pub kept_models: Vec<String>,
    /// How many captures the models that arrived have.
    pub captures: usize,
    /// The folders removed, sorted. Those that were only renamed are not among them.
    pub removed: Vec<String>,
    /// The number of files written. A file that is already as it should be is left alone.
    pub files_written: usize,
    /// The problems that every stage met, sorted.
    pub diagnostics: Vec<Diagnostic>,
}

/// One folder of the corpus.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PatternReport {
    /// The folder's name.
    #[serde(rename = "dir")]
    pub name: String,
    /// How many models use it.
    pub models: usize,
    /// How many points it has.
    pub points: usize,
    /// How many captures it stands for.
    pub captures: usize,
    /// How many of its parameters are constants that differ between points.
    pub lifted: usize,
    /// The pattern hash, if it shares that with other folders.
    pub split_from: Option<String>,
    /// Whether the corpus did not have it.
    pub new: bool,
    /// Whether any of its files is written.
    pub changed: bool,
    /// How many of its points are new.
    pub points_added: usize,
    /// How many points it has lost.
    pub points_removed: usize,
    /// How many of its points no model uses.
    pub points_unused: usize,
}
