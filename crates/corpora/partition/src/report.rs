use recanon_ir::Diagnostic;

/// The outcome of [`partition`](crate::partition).
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Sorted by name.
    pub models: Vec<ModelReport>,
    /// The graphs and regions that were left out, and why.
    #[serde(skip)]
    pub diagnostics: Vec<Diagnostic>,
}

/// What was written for one model.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct ModelReport {
    /// Its name, and its folder below the output.
    pub model: String,
    /// The graphs that were read.
    pub graphs: usize,
    /// The distinct regions.
    pub regions: usize,
    /// How often they occur in all.
    pub occurrences: u64,
    /// The graphs and regions that were left out.
    pub dropped: usize,
}
