//! Cuts saved whole graphs into fusible regions, without PyTorch, and writes them as v3 captures.
//!
//! ```
//! use recanon_partition::{Rule, partition};
//!
//! let folder = tempfile::tempdir()?;
//! let graph = folder.path().join("graphs/mlp/full_graph_000.py");
//! std::fs::create_dir_all(graph.parent().unwrap())?;
//! std::fs::write(
//!     &graph,
//!     r#"
//! class GraphModule(torch.nn.Module):
//!     def forward(self, x: "f32[4, 4][4, 1]cuda:0"):
//!         before: "f32[4, 4][4, 1]cuda:0" = torch.ops.aten.relu.default(x)
//!         mm: "f32[4, 4][4, 1]cuda:0" = torch.ops.aten.mm.default(before, before)
//!         after: "f32[4, 4][4, 1]cuda:0" = torch.ops.aten.relu.default(mm)
//!         return (after,)
//! "#,
//! )?;
//! let report = partition(&[folder.path().join("graphs")], &folder.path().join("captures"), Rule::Users)?;
//! assert_eq!((report.models[0].regions, report.models[0].occurrences), (1, 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotation;
mod attention;
mod bounds;
mod canonical;
mod capture;
mod extract;
mod fusible;
mod groups;
mod sidecar;
mod values;
mod whole;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use recanon_ir::Diagnostic;
use recanon_scan::SavedGraph;

use capture::Capture;
pub use groups::Rule;

/// Why nothing could be partitioned. Problems with single graphs are diagnostics instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PartitionError {
    /// A path cannot be read, or the output cannot be written.
    #[error(transparent)]
    File(#[from] Diagnostic),
    /// There is no graph below this path.
    #[error("{}: found no full_graph_*.py or fx_graph_runnable file there", .0.display())]
    NoGraphs(PathBuf),
    /// Two folders would be written to the same place.
    #[error("the model `{0}` is in more than one of the inputs; give the folder above them instead")]
    RepeatedModel(String),
}

/// The outcome of [`partition`].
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

/// Writes a capture folder below `out` for each model below `roots`, in place of any that is there. It works on
/// the current rayon pool.
pub fn partition(roots: &[PathBuf], out: &Path, rule: Rule) -> Result<Report, PartitionError> {
    let (mut report, mut models) = (Report::default(), BTreeMap::<String, Vec<SavedGraph>>::new());
    for root in roots {
        root.metadata().map_err(|error| Diagnostic::error(root, error))?;
        let found = recanon_scan::find_graphs(root);
        if found.iter().all(Result::is_err) {
            return Err(PartitionError::NoGraphs(root.clone()));
        }
        for graph in
            found.into_iter().filter_map(|found| found.map_err(|lost| report.diagnostics.push(lost)).ok())
        {
            let known = models.entry(graph.model.clone()).or_default();
            if known.first().is_some_and(|first| first.path.parent() != graph.path.parent()) {
                return Err(PartitionError::RepeatedModel(graph.model));
            }
            known.extend(known.iter().all(|other| other.path != graph.path).then_some(graph));
        }
    }
    write_models(models, |model| out.join(model), rule, report)
}

/// Cuts the graphs that lie directly in `folder`, and writes the capture of `model` beside them.
pub fn partition_model(folder: &Path, model: &str, rule: Rule) -> Result<Report, PartitionError> {
    let mut graphs: Vec<SavedGraph> = recanon_scan::find_graphs(folder).into_iter().flatten().collect();
    graphs.retain(|graph| graph.path.parent() == Some(folder));
    if graphs.is_empty() {
        return Err(PartitionError::NoGraphs(folder.into()));
    }
    write_models([(model.into(), graphs)].into(), |_| folder.into(), rule, Report::default())
}

fn write_models(
    models: BTreeMap<String, Vec<SavedGraph>>,
    folder_of: impl Fn(&str) -> PathBuf + Sync,
    rule: Rule,
    mut report: Report,
) -> Result<Report, PartitionError> {
    let write = |(model, graphs): (String, Vec<SavedGraph>)| {
        let capture = Capture::of(&graphs, rule);
        capture.write(&model, &folder_of(&model)).map(|written| (written, capture.diagnostics))
    };
    let written = Vec::from_iter(models).into_par_iter().with_max_len(1).map(write).collect::<Vec<_>>();
    for result in written {
        let (model, diagnostics) = result?;
        report.models.push(model);
        report.diagnostics.extend(diagnostics);
    }
    Ok(report)
}
