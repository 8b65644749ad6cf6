//! The graphs that one step of a model runs.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use recanon_ir::{Arg, Diagnostic, Graph, Inputs};
use recanon_scan::{Bindings, SavedGraph};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::extract::Cutter;
use crate::runs::{self, Runs};
use crate::standalone::{self, Standalone};
use crate::whole::Whole;
use crate::{Rule, calls, canonical, groups};

/// One graph at one of its sizes.
pub struct Called {
    /// The name of its file.
    pub file: String,
    /// Empty if it is static, or if only the sizes that it was compiled with are known.
    pub sizes: Bindings,
    /// How often one step runs it.
    pub runs: u64,
    /// What was read, or why nothing could be.
    pub content: Result<Content, Diagnostic>,
}

/// A whole graph with its regions.
#[derive(Clone)]
pub struct Content {
    whole: Arc<Whole>,
    regions: Vec<Vec<usize>>,
    has_subgraphs: bool,
    forward: Option<Box<Forward>>,
}

/// The graph that has saved tensors for a backward graph.
#[derive(Clone)]
pub struct Forward {
    /// That graph.
    pub content: Content,
    /// By the position of each such parameter of the backward graph, that of the output.
    pub saved: BTreeMap<usize, usize>,
}

/// The graphs in a model's folder, without those that never ran, that other ranks repeat, or that run as the data decide.
pub fn step_in(folder: &Path) -> Vec<Called> {
    let graphs = SavedGraph::all_in(folder);
    let listed = recanon_scan::read_json(&folder.join(recanon_ir::folder::REGIONS)).unwrap_or_default();
    let sized = graphs
        .iter()
        .zip(calls::of(&graphs))
        .flat_map(|(it, all)| all.into_iter().map(move |calls| (it, calls)));
    let read = Vec::from_iter(sized).into_par_iter().map(|(saved, calls)| {
        let whole = Whole::read(saved, &calls.sizes);
        (Runs::of(saved, whole.as_ref().ok(), &calls), saved.name(), calls.sizes, whole)
    });
    let read: Vec<_> = read.collect();
    let weights = runs::weights(&Vec::from_iter(read.iter().map(|(runs, ..)| runs)));
    let owners = Vec::from_iter(
        read.iter().filter_map(|(.., whole)| Some(whole.as_ref().ok()?.sidecar.owner()?.0.to_owned())),
    );
    let run = read.into_par_iter().zip(weights).filter(|((.., whole), weight)| {
        let is_branch = whole.as_ref().is_ok_and(|it| it.sidecar.get("owner")["is_branch"] == true);
        weight.is_of_busiest_rank && weight.runs > 0 && !is_branch
    });
    let called = run.map(|((_, file, sizes, whole), weight)| {
        let content = whole.map(|whole| {
            let cut = || {
                groups::regions(&whole.graph, &groups::users(&whole.graph), &whole.is_fusible, Rule::Users)
            };
            let regions = listed_regions(&whole.graph, &listed["regions"][&file]).unwrap_or_else(cut);
            Content { whole: whole.into(), regions, has_subgraphs: owners.contains(&file), forward: None }
        });
        Called { file, sizes, runs: weight.runs, content }
    });
    let mut called: Vec<_> = called.collect();
    for at in 0..called.len() {
        let (earlier, rest) = called.split_at_mut(at);
        if let Ok(content) = &mut rest[0].content {
            content.forward = forward_of(content, earlier).map(Box::new);
        }
    }
    called
}

/// The latest of the static graphs that give most of its inputs, by their names and shapes.
fn forward_of(backward: &Content, earlier: &[Called]) -> Option<Forward> {
    let is_static = |it: &Content, phase| !it.is_dynamic() && standalone::phase(&it.whole) == phase;
    let key = |it: &'_ Content, value| {
        Some((
            it.graph().name_of(value).to_owned(),
            it.whole.values.get(value).inferred.as_tensor()?.shape().to_vec(),
        ))
    };
    let params = (0..backward.graph().params().len()).filter(|_| is_static(backward, "backward"));
    let params = FxHashMap::from_iter(
        params.filter_map(|at| Some((key(backward, recanon_ir::Value::Param(at))?, at))),
    );
    let saved_by = |forward: &Content| {
        let Arg::List(outputs) = forward.graph().output() else { return BTreeMap::new() };
        let made = outputs.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_value()?)));
        let made = made.filter(|(_, it)| matches!(it, recanon_ir::Value::Node(_)));
        made.filter_map(|(at, it)| Some((*params.get(&key(forward, it)?)?, at))).collect()
    };
    let forwards = earlier.iter().filter_map(|it| it.content.as_ref().ok());
    let forwards = forwards.filter(|it| !params.is_empty() && is_static(it, "forward"));
    let (content, saved) = forwards.map(|it| (it, saved_by(it))).max_by_key(|(_, saved)| saved.len())?;
    (!saved.is_empty()).then(|| Forward { content: content.clone(), saved })
}

/// None unless the graph has every node that is listed.
fn listed_regions(graph: &Graph, listed: &Value) -> Option<Vec<Vec<usize>>> {
    let places: FxHashMap<&str, usize> =
        graph.nodes().iter().map(|node| node.name.as_str()).zip(0..).collect();
    let region = |entry: &Value| {
        let names = entry["nodes"].as_str()?.split_whitespace();
        let members: Vec<usize> = names.map(|name| places.get(name).copied()).collect::<Option<_>>()?;
        (!members.is_empty() && members.is_sorted_by(|a, b| a < b)).then_some(members)
    };
    listed.as_array()?.iter().map(region).collect()
}

impl Content {
    /// With its sizes written into the calls.
    pub fn graph(&self) -> &Graph {
        &self.whole.graph
    }

    /// Whether it was compiled with sizes left open.
    pub fn is_dynamic(&self) -> bool {
        self.whole.symbolic.is_some()
    }

    /// For a static backward graph, if that is found.
    pub fn forward(&self) -> Option<&Forward> {
        self.forward.as_deref()
    }

    /// The nodes of each region.
    pub fn members(&self) -> &[Vec<usize>] {
        &self.regions
    }

    /// Each region as a capture has it. None for one that a capture leaves out.
    pub fn regions(&self) -> Vec<Option<(Graph, Inputs)>> {
        let cutter = Cutter::of(&self.whole);
        let region = |members: &Vec<usize>| {
            let found = cutter.extract(&self.whole.graph, members).ok()?;
            canonical::canonical(&found.graph, &found.inputs).ok()
        };
        self.regions.iter().map(region).collect()
    }

    /// Equal for graphs that run the same calls on tensors of the same layouts.
    pub fn digest(&self) -> u64 {
        let Whole { graph, values, .. } = &*self.whole;
        let mut hasher = blake3::Hasher::new();
        let name_of = |value| graph.name_of(value);
        for node in graph.nodes() {
            let args = String::from_iter(node.all_args().map(|arg| format!("{},", arg.python(&name_of))));
            hasher.update(format!("{}({args})", node.op.name()).as_bytes());
        }
        let inputs = (0..graph.params().len()).map(|at| &values.get(recanon_ir::Value::Param(at)).inferred);
        for it in inputs.filter_map(|it| it.as_tensor()) {
            hasher.update(format!("{}{:?}{:?}", it.dtype(), it.shape(), it.strides()).as_bytes());
        }
        hasher.finalize().as_bytes().first_chunk().copied().map_or(0, u64::from_be_bytes)
    }

    /// The graph, ready to be compiled on its own.
    ///
    /// # Errors
    /// If the type of one of its inputs is not known.
    pub fn standalone(&self) -> Result<Standalone, String> {
        standalone::of_graph(&self.whole, &self.regions, self.has_subgraphs)
    }

    /// One region with its sizes left open. None if it has no such size.
    pub fn dynamic_region(&self, region: usize) -> Option<Standalone> {
        standalone::of_region(&self.whole, self.regions.get(region)?)
    }
}
