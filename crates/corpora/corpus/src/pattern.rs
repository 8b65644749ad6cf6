//! One folder of a corpus, parsed.

use std::path::Path;

use recanon_ir::stage::{InputSource, Record, Source, StoredPoint};
use recanon_ir::{Diagnostic, Graph, Inputs, Types};
use recanon_scan::{Bindings, FolderFiles, ListedPoint, PatternFolder};

use crate::Usage;

/// What reading one folder gives.
pub(crate) type Read = (Option<Pattern>, Vec<Diagnostic>);

/// A program and its points.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pattern {
    /// The name of its folder.
    pub name: String,
    /// From `meta.json`, or else from the end of the name.
    pub pattern_hash: Option<String>,
    /// The body of `forward()`.
    pub graph: Graph,
    /// At least one, in the order of the shapes file.
    pub points: Vec<Point>,
}

/// One set of inputs for a pattern.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Point {
    /// The `shape_hash`, or the position for a point without one.
    pub id: String,
    /// What the harness calls it.
    pub label: String,
    /// One for each parameter of the graph.
    pub inputs: Inputs,
    /// The models that run it, sorted.
    pub usages: Vec<Usage>,
    /// What one run must read and write, if every shape that this depends on can be inferred.
    pub bytes: Option<u64>,
    pub(crate) listing: Listing,
}

/// What the shapes file says of a point, which the older forms leave out.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Listing {
    pub(crate) has_id: bool,
    pub(crate) has_models: bool,
    pub(crate) has_label: bool,
    /// Whether no point, readable or not, is known to come before it.
    pub(crate) is_first: bool,
}

/// The label of the point that the harness runs when none is chosen.
pub(crate) const DEFAULT_LABEL: &str = "default";

pub(crate) fn label(first_model: Option<&str>, id: &str) -> String {
    match first_model.and_then(|model| model.rsplit('/').next()) {
        Some(short) if !short.is_empty() => format!("{short}_{id}"),
        _ => id.into(),
    }
}

fn label_of(listed: &ListedPoint) -> String {
    let first_model = listed.models.iter().flatten().next().map(|(model, _)| model.as_str());
    match (listed.written_label(), &listed.id) {
        (Some(written), _) => written.into(),
        (None, Some(id)) => label(first_model, id),
        (None, None) => DEFAULT_LABEL.into(),
    }
}

impl Pattern {
    /// Equal for patterns that are one program, whatever their sizes and constants. It is computed, not read.
    pub fn structure_hash(&self) -> Option<String> {
        recanon_group::structure_hash(&self.graph, &self.points.first()?.inputs)
    }

    /// Reads the folder alone, so its usages are those that it lists itself. Without a pattern, the last
    /// diagnostic says why.
    pub(crate) fn read(path: &Path, bindings: &Bindings) -> Read {
        Pattern::parse(FolderFiles::read(path), PatternFolder::read_repro_at(path), bindings)
    }

    /// As [`Pattern::read`], from these bytes alone.
    pub(crate) fn parse(files: FolderFiles, repro: Result<Vec<u8>, Diagnostic>, bindings: &Bindings) -> Read {
        let mut folder = PatternFolder::of_files(files, bindings);
        let mut diagnostics = std::mem::take(&mut folder.diagnostics);
        if folder.points.is_empty() && diagnostics.is_empty() {
            return (None, vec![Diagnostic::error(folder.path.join("shapes.json"), "there is no point")]);
        }
        let mut source = Source::default();
        source.path = folder.path.join("repro.py");
        source.bytes = match repro {
            Ok(bytes) => bytes,
            Err(unreadable) => return (None, [diagnostics, vec![unreadable]].concat()),
        };
        for (position, listed) in folder.points.iter_mut().enumerate() {
            let id = listed.id.clone().unwrap_or_else(|| position.to_string());
            let mut record = Record::default();
            record.point = Some(StoredPoint::new(id, listed.added, None));
            // Parsing leaves out a call that it cannot read, so each carries its position.
            record.origin.get_or_insert_default().position = position;
            let inputs = std::mem::replace(&mut listed.inputs, InputSource::Code);
            source.calls.push((record, inputs));
        }
        let (program, of_parsing) = recanon_parse::parse_source(source);
        diagnostics.extend(of_parsing);
        let Some(program) = program else { return (None, diagnostics) };

        let points = program.calls.into_iter().filter_map(|(record, inputs)| {
            let position = record.origin?.position;
            let listed = &folder.points[position];
            Some(Point {
                id: record.point?.id,
                label: label_of(listed),
                usages: Usage::sum(folder.models_of(listed)),
                bytes: Types::infer(&program.graph, &inputs).bytes_moved(&program.graph),
                inputs,
                listing: Listing {
                    has_id: listed.id.is_some(),
                    has_models: listed.models.is_some(),
                    has_label: listed.written_label().is_some(),
                    is_first: position == 0,
                },
            })
        });
        let points = points.collect();
        let PatternFolder { name, pattern_hash, .. } = folder;
        (Some(Pattern { name, pattern_hash, graph: program.graph, points }), diagnostics)
    }
}
