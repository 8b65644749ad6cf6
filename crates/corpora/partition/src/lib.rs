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
//! let report = partition(&[folder.path().join("graphs")], &folder.path().join("captures"), Rule::Users, false)?;
//! assert_eq!((report.models[0].regions, report.models[0].occurrences), (1, 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotation;
mod attention;
mod bounds;
mod calls;
mod canonical;
mod capture;
mod error;
mod extract;
mod folder;
mod fusible;
mod groups;
mod locality;
mod log;
mod recording;
mod report;
mod runs;
mod sidecar;
mod source;
mod specialize;
mod staging;
mod standalone;
mod step;
mod summary;
mod values;
mod whole;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use recanon_ir::Diagnostic;
use recanon_os::FolderSwap;
use recanon_scan::SavedGraph;

use capture::{Capture, Files};
pub use error::PartitionError;
use folder::{Earlier, Graphs, Write};
pub use groups::Rule;
pub use log::TorchTrace;
pub use recording::{Outcome, Recording};
pub use report::{ModelReport, Report};
pub use source::Program;
use source::{Holder, Relation, Source};
pub use staging::{Staging, StagingError};
pub use standalone::Standalone;
pub use step::{Called, Content, Forward, step_in};

/// Writes a capture folder below `out` for each model below `roots`, each in one step. It works on the current
/// rayon pool.
///
/// A capture of the same graphs is replaced. If one of anything else would be lost, nothing at all is written,
/// unless `replace` is set.
pub fn partition(roots: &[PathBuf], out: &Path, rule: Rule, replace: bool) -> Result<Report, PartitionError> {
    let (mut report, mut models) = (Report::default(), BTreeMap::<String, Vec<SavedGraph>>::new());
    for root in roots {
        root.metadata().map_err(|error| Diagnostic::error(root, error))?;
        let mut found = recanon_scan::find_graphs(root);
        // The copies that an earlier run has made.
        let (inside, below) = (source::real(out), source::real(root));
        if inside != below && inside.starts_with(below) {
            found.retain(|it| !it.as_ref().is_ok_and(|it| source::real(&it.path).starts_with(&inside)));
        }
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
    let cut = |(model, graphs): (String, Vec<SavedGraph>)| {
        let capture = Capture::of(&graphs, rule);
        let source = Source::of_graphs(&graphs, roots);
        (capture.report(&model), capture.files(&model), (source, Graphs::among(&graphs)), capture.diagnostics)
    };
    let cuts: Vec<_> = Vec::from_iter(models).into_par_iter().with_max_len(1).map(cut).collect();
    // A model of which nothing could be read keeps what it had.
    let written = || cuts.iter().filter(|(model, ..)| model.graphs > 0);
    for (model, files, source, _) in written() {
        plan(&model.model, &Earlier::read(&out.join(&model.model))?, files, source, replace)?;
    }
    // One at a time, since one model's folder may lie in another's.
    for (model, files, source, _) in written() {
        let folder = out.join(&model.model);
        let swap = FolderSwap::begin(&folder, || ())?;
        let earlier = Earlier::read(&folder)?;
        report
            .diagnostics
            .extend(earlier.replace(swap, plan(&model.model, &earlier, files, source, replace)?)?);
    }
    for (model, _, _, diagnostics) in cuts {
        report.models.push(model);
        report.diagnostics.extend(diagnostics);
    }
    Ok(report)
}

fn plan<'a>(
    model: &str,
    earlier: &Earlier,
    files: &'a Files,
    (source, graphs): &'a (Source, Graphs),
    replace: bool,
) -> Result<Write<'a>, PartitionError> {
    let record = source.record(&earlier.folder);
    let relation = Relation::between(Holder::Folder, earlier.source(), &record);
    let graphs = (!source.lies_in(&earlier.folder)).then_some(graphs);
    let mut write = Write { files, source: Some(record), graphs, sets_aside: false };
    let occupied = PartitionError::Occupied { model: model.into(), folder: earlier.folder.clone() };
    match relation {
        // The graphs are cut where they lie, and are still those of the same program.
        _ if source.is_folder(&earlier.folder) && earlier.has_regions() => {
            write.source = earlier.source().map(String::from)
        }
        Relation::Same => {}
        _ if replace => {}
        _ if earlier.has_regions() && earlier.has_own_graphs() => return Err(occupied),
        _ if earlier.regions_are_among(files) => {}
        Relation::Unrecorded => write.sets_aside = true,
        _ => return Err(occupied),
    }
    Ok(write)
}
