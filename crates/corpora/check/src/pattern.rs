//! One pattern, read and typed at each of its points.

use recanon_ir::stage::InputSource;
use recanon_ir::{Graph, Inputs, Types};
use recanon_scan::PatternFolder;

use crate::finding::{Code, Findings};

pub(crate) struct Pattern {
    pub(crate) graph: Graph,
    /// Those whose inputs could be read, and match the parameters in number.
    pub(crate) points: Vec<Point>,
}

pub(crate) struct Point {
    /// Its place among the folder's points.
    pub(crate) position: usize,
    /// The `shape_hash`, or the position for a point without one.
    pub(crate) name: String,
    pub(crate) inputs: Inputs,
    pub(crate) types: Types,
}

impl Pattern {
    pub(crate) fn read(folder: &PatternFolder, findings: &mut Findings) -> Option<Pattern> {
        folder.diagnostics.iter().for_each(|diagnostic| findings.error(Code::Unreadable, None, diagnostic));
        if folder.points.is_empty() && folder.diagnostics.is_empty() {
            findings.error(Code::Unreadable, None, "shapes.json has no point");
        }
        let source =
            folder.read_repro().map_err(|error| findings.error(Code::Unreadable, None, error)).ok()?;
        let graph = recanon_parse::parse_graph(&source)
            .map_err(|error| findings.error(Code::Unreadable, None, format!("repro.py: {error}")))
            .ok()?;

        let mut points = Vec::new();
        for (position, point) in folder.points.iter().enumerate() {
            let name = point.id.clone().unwrap_or_else(|| position.to_string());
            let inputs = match &point.inputs {
                InputSource::Specs(inputs) => Ok(inputs.clone()),
                InputSource::Signature(text) => recanon_parse::parse_signature(text),
                _ => recanon_parse::parse_region(&source).map(|region| region.inputs),
            };
            match inputs {
                Err(error) => findings.error(Code::Unreadable, Some(&name), error),
                Ok(inputs) if inputs.specs().len() != graph.params().len() => {
                    let message = format!(
                        "it has {} inputs for {} parameters",
                        inputs.specs().len(),
                        graph.params().len()
                    );
                    findings.error(Code::InputMismatch, Some(&name), message);
                }
                Ok(inputs) => {
                    points.push(Point { position, name, types: Types::infer(&graph, &inputs), inputs })
                }
            }
        }
        Some(Pattern { graph, points })
    }
}
