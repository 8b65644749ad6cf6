//! What there is to say of a pattern.

use recanon_ir::{Graph, InputSpec, Value};
use serde::Serialize;
use serde_json::json;

use crate::{Choice, Point};

/// A pattern's graph, points, models and shape family. It displays as a page.
pub struct Description<'a> {
    pub(super) choice: &'a Choice,
    /// With the constants of the chosen point.
    pub(super) forward: String,
    pub(super) family: Family<'a>,
}

/// Which dimensions of the inputs and outputs go together.
#[derive(Serialize)]
pub(super) struct Family<'a> {
    /// The size of `s0`, `s1` and so on at the point shown.
    pub(super) sizes: Vec<u64>,
    pub(super) inputs: Vec<Shaped<'a>>,
    pub(super) outputs: Vec<Shaped<'a>>,
}

#[derive(Serialize)]
pub(super) struct Shaped<'a> {
    pub(super) name: &'a str,
    pub(super) dims: Vec<String>,
}

impl<'a> Family<'a> {
    fn of(graph: &'a Graph, point: &Point) -> Family<'a> {
        let family = recanon_analysis::shape_family(graph, &point.inputs);
        let shaped = |value| Some(Shaped { name: graph.name_of(value), dims: family.dims(value)? });
        Family {
            sizes: family.sizes().to_vec(),
            inputs: (0..graph.params().len()).map(Value::Param).filter_map(shaped).collect(),
            outputs: graph.outputs().iter().filter_map(|output| shaped(output.as_value()?)).collect(),
        }
    }
}

impl<'a> Description<'a> {
    /// Of the chosen pattern, at the chosen point.
    pub fn of(choice: &'a Choice) -> Description<'a> {
        let (graph, point) = (&choice.pattern.graph, choice.point());
        let forward = recanon_emit::forward_text(&recanon_emit::with_constants(graph, &point.inputs).0);
        Description { choice, forward, family: Family::of(graph, point) }
    }

    /// For [`recanon_ir::json`] to write, since a constant need not be finite.
    pub fn to_json(&self) -> serde_json::Value {
        let Description { choice, forward, family } = self;
        let entry = |point: &Point| {
            let models = point
                .usages
                .iter()
                .map(|usage| (usage.model.clone(), json!({"occurrences": usage.occurrences})));
            json!({
                "point": point.id,
                "bytes": point.bytes,
                "guessed": point.inputs.guesses(),
                "models": serde_json::Map::from_iter(models),
                "inputs": Vec::from_iter(point.inputs.specs().iter().map(InputSpec::to_json)),
            })
        };
        json!({
            "dir": choice.pattern.name,
            "point": choice.point().id,
            "nodes": choice.pattern.graph.nodes().len(),
            "graph": forward,
            "source_lines": source_lines(&choice.pattern.graph),
            "family": family,
            "points": Vec::from_iter(choice.pattern.points.iter().map(entry)),
        })
    }
}

/// The lines of the model that the nodes came from, each once.
pub(super) fn source_lines(graph: &Graph) -> Vec<&str> {
    let mut seen = std::collections::HashSet::new();
    let comments = graph.nodes().iter().filter_map(|node| node.source.as_deref());
    comments.filter_map(|comment| comment.strip_prefix("File: ")).filter(|line| seen.insert(*line)).collect()
}
