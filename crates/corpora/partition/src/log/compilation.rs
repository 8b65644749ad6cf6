//! What a log has of one graph, as the files that the hook would have saved.

use std::path::PathBuf;

use recanon_ir::{Diagnostic, InputSpec};
use recanon_parse::{WholeGraph, parse_script, parse_whole_graph};
use recanon_scan::Bindings;
use serde_json::{Map, Value, json};

use super::subgraphs;
use crate::standalone::phase_by_names;

/// In the order in which they are logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// Before Inductor's joint passes.
    Traced,
    /// A script, with the inputs and without annotations. A hit in the cache logs it too.
    Runnable,
    /// Where the hook sees it.
    BeforePasses,
    AfterPasses,
}

impl Stage {
    pub(super) fn named(name: &str) -> Option<Stage> {
        Some(match name {
            "aot_inference_graph" | "aot_forward_graph" | "aot_backward_graph" => Stage::Traced,
            "fx_graph_runnable" => Stage::Runnable,
            "before_post_grad_graph" => Stage::BeforePasses,
            "after_post_grad_graph" | "inductor_post_grad_graph" => Stage::AfterPasses,
            _ => return None,
        })
    }
}

pub(super) struct Artifact {
    pub(super) stage: Stage,
    pub(super) path: PathBuf,
    pub(super) line: Option<usize>,
    pub(super) text: String,
    /// Whether it has the digest that the log gives for it.
    pub(super) is_intact: bool,
}

pub(super) struct Compilation {
    subject: String,
    rank: Option<String>,
    symbols: Bindings,
    /// Never empty.
    artifacts: Vec<Artifact>,
}

impl Artifact {
    fn locate(&self, mut problem: Diagnostic) -> Diagnostic {
        problem.path.clone_from(&self.path);
        self.line
            .iter()
            .for_each(|line| problem.message = format!("the graph at line {line}: {}", problem.message));
        problem
    }

    fn parse(&self) -> Result<WholeGraph, Diagnostic> {
        let read = match self.stage {
            Stage::Runnable => parse_script(self.text.as_bytes()),
            _ => parse_whole_graph(subgraphs::own_text(&self.text).as_bytes()),
        };
        read.map_err(|error| self.locate(Diagnostic::error("", error.message)))
    }
}

impl Compilation {
    /// To the latest compilation of `subject`, unless that has got as far already.
    pub(super) fn add(
        all: &mut Vec<Compilation>,
        subject: String,
        rank: Option<String>,
        symbols: Bindings,
        artifact: Artifact,
    ) {
        // Both graphs of a training step are traced before either is compiled.
        let goes_on = |it: &Artifact| it.stage != Stage::Traced && it.stage < artifact.stage;
        match all.iter_mut().rfind(|it| it.subject == subject) {
            Some(latest) if latest.artifacts.iter().all(goes_on) => latest.artifacts.push(artifact),
            _ => all.push(Compilation { subject, rank, symbols, artifacts: vec![artifact] }),
        }
    }

    pub(super) fn in_part(self, number: usize) -> Compilation {
        Compilation { rank: Some(format!("{}.{number}", self.rank.as_deref().unwrap_or("0"))), ..self }
    }

    pub(super) fn has_reached_inductor(&self) -> bool {
        self.artifacts[0].stage != Stage::Traced
    }

    pub(super) fn locate(&self, problem: Diagnostic) -> Diagnostic {
        self.artifacts[0].locate(problem)
    }

    /// The text and the sidecar of the graph, and then of its subgraphs, from the best artifact that can be read.
    pub(super) fn graphs(&self) -> (Vec<(String, Value)>, Vec<Diagnostic>) {
        let mut ranked = Vec::from_iter(&self.artifacts);
        ranked.sort_by_key(|it| (!it.is_intact, it.stage != Stage::BeforePasses, it.stage));
        let Some((artifact, read)) = ranked.iter().find_map(|it| Some((it, it.parse().ok()?))) else {
            return (Vec::new(), Vec::from_iter(ranked[0].parse().err()));
        };
        let passed_over = self.artifacts.iter().any(|it| it.stage == Stage::BeforePasses)
            && artifact.stage != Stage::BeforePasses;
        let doubt = match (artifact.is_intact, passed_over) {
            (false, _) => Some("it is not as it was logged, so a part may be missing"),
            (_, true) => Some("it stands in for a later form of it that is damaged"),
            _ => None,
        };
        let doubts = Vec::from_iter(doubt.map(|it| artifact.locate(Diagnostic::warning("", it))));

        let hints = self.symbols.iter().map(|(symbol, size)| (symbol.clone(), json!({"hint": size})));
        let mut sidecar =
            json!({"schema_version": 2, "inputs": [], "source": {"kind": "model", "rank": self.rank}});
        sidecar["phase"] = phase_by_names(&read.graph).into();
        sidecar["is_before_passes"] = (artifact.stage != Stage::AfterPasses).into();
        if !self.symbols.is_empty() {
            sidecar["symbols"] = Map::from_iter(hints).into();
        }
        let mut graphs = match artifact.stage {
            // The rest of a script tells of the machine that wrote it.
            Stage::Runnable => {
                let lines = recanon_emit::forward_text(&read.graph);
                let body = String::from_iter(lines.lines().map(|line| format!("    {line}\n")));
                vec![(format!("class GraphModule(torch.nn.Module):\n{body}"), sidecar)]
            }
            _ => subgraphs::split(&artifact.text, &read.graph, &sidecar),
        };
        let script = ranked.iter().find(|it| it.stage == Stage::Runnable).and_then(|it| it.parse().ok());
        script.iter().for_each(|script| add_inputs(&mut graphs[0].1, script, &read));
        (graphs, doubts)
    }
}

/// Annotations have no offset and no value of a symbol, and do not say which inputs share memory.
fn add_inputs(sidecar: &mut Value, script: &WholeGraph, read: &WholeGraph) {
    let (mut entries, mut groups) = (Vec::new(), std::collections::BTreeMap::<usize, Vec<&str>>::new());
    for param in read.graph.params() {
        let position = script.graph.params().iter().position(|it| it.name == param.name);
        entries.push(match position.and_then(|at| script.inputs.get(at)?.as_ref().ok()) {
            Some(InputSpec::Tensor(tensor)) => {
                tensor.alias_group.iter().for_each(|it| groups.entry(*it).or_default().push(&param.name));
                let mut plain = tensor.clone();
                (plain.alias_group, plain.generator) = (None, None);
                InputSpec::Tensor(plain).to_json()
            }
            Some(InputSpec::Shape(sizes)) if let [size] = sizes[..] => json!(["sym", size]),
            Some(number @ (InputSpec::SymInt(_) | InputSpec::Scalar(_))) => number.to_json(),
            _ => Value::Null,
        });
    }
    (sidecar["inputs"], sidecar["storage_groups"]) = (entries.into(), groups.into_values().collect());
}
