//! One folder of a corpus, parsed.

use std::path::Path;

use recanon_ir::{Diagnostic, Graph, Inputs};
use recanon_scan::{Bindings, Manifests, PatternFolder};

/// A program and its points.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pattern {
    /// The name of its folder.
    pub name: String,
    /// The body of `forward()`.
    pub graph: Graph,
    /// At least one, in the order of the shapes file.
    pub points: Vec<Point>,
}

/// One set of inputs for a pattern.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Point {
    /// The `shape_hash`, or the position for a point without one.
    pub id: String,
    /// One for each parameter of the graph.
    pub inputs: Inputs,
    /// The models that run it, sorted.
    pub usages: Vec<Usage>,
    /// What one run must read and write, if every shape that this depends on can be inferred.
    pub bytes: Option<u64>,
}

/// A model's use of a point.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The model's name.
    pub model: String,
    /// How often it runs the point, if that was recorded.
    pub occurrences: Option<u64>,
}

impl Pattern {
    pub(crate) fn read(
        path: &Path,
        _manifests: &Manifests,
        bindings: &Bindings,
    ) -> (Option<Pattern>, Vec<Diagnostic>) {
        let folder = PatternFolder::read(path, bindings);
        let mut source = recanon_ir::stage::Source::default();
        source.path = path.join("repro.py");
        source.bytes = match folder.read_repro() {
            Ok(bytes) => bytes,
            Err(unreadable) => return (None, vec![unreadable]),
        };
        source.calls = folder.points.iter().map(|point| (Default::default(), point.inputs.clone())).collect();
        source.folder = Some(folder.name.clone());
        let (program, mut diagnostics) = recanon_parse::parse_source(source);
        diagnostics.extend(folder.diagnostics);
        let pattern = program.map(|program| {
            let points = folder.points.into_iter().zip(program.calls).enumerate();
            let points = points.map(|(position, (listed, (_, inputs)))| {
                let usages = listed.models.into_iter().flatten();
                let usages = usages.map(|(model, occurrences)| Usage { model, occurrences }).collect();
                Point { id: listed.id.unwrap_or_else(|| position.to_string()), inputs, usages, bytes: None }
            });
            Pattern { name: folder.name, graph: program.graph, points: points.collect() }
        });
        (pattern, diagnostics)
    }
}
