mod text;

use recanon_corpus::{Choice, Point};
use recanon_ir::{Graph, InputSpec, Value};
use serde::Serialize;
use serde_json::json;

use crate::{Status, flags, reading, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A pattern's folder or the start of its hash, and perhaps one of its points [default: the first]
    #[arg(value_name = "PATTERN[@POINT]")]
    name: String,
    #[command(flatten)]
    corpus: flags::Corpus,
    #[command(flatten)]
    bind: flags::Bind,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// Which dimensions of the inputs and outputs go together.
#[derive(Serialize)]
struct Family<'a> {
    /// The size of `s0`, `s1` and so on at the point shown.
    sizes: Vec<u64>,
    inputs: Vec<Shaped<'a>>,
    outputs: Vec<Shaped<'a>>,
}

#[derive(Serialize)]
struct Shaped<'a> {
    name: &'a str,
    dims: Vec<String>,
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

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let (choice, status) = reading::choice(&args.corpus.path, &args.name, &args.bind)?;
    let (graph, point) = (&choice.pattern.graph, choice.point());
    let forward = recanon_emit::forward_text(&recanon_emit::with_constants(graph, &point.inputs).0);
    let family = Family::of(graph, point);
    if args.json {
        ui::print(recanon_ir::json::to_pretty(&as_json(&choice, &forward, &family)).trim_end())?;
    } else {
        ui::print(text::page(&choice, &forward, &family))?;
    }
    Ok(status)
}

/// The lines of the model that the nodes came from, each once.
fn source_lines(graph: &Graph) -> Vec<&str> {
    let mut seen = std::collections::HashSet::new();
    let comments = graph.nodes().iter().filter_map(|node| node.source.as_deref());
    comments.filter_map(|comment| comment.strip_prefix("File: ")).filter(|line| seen.insert(*line)).collect()
}

fn as_json(choice: &Choice, forward: &str, family: &Family) -> serde_json::Value {
    let entry = |point: &Point| {
        let models =
            point.usages.iter().map(|usage| (usage.model.clone(), json!({"occurrences": usage.occurrences})));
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
