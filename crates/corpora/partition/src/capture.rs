//! The distinct regions of one model, and the files that hold them.

use std::collections::BTreeMap;

use rayon::prelude::*;
use recanon_ir::limits::FORMAT_VERSION;
use recanon_ir::stage::Description;
use recanon_ir::{Diagnostic, Generator, Graph, InputSpec, Inputs, Severity};
use recanon_scan::SavedGraph;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use crate::calls::{self, Calls};
use crate::extract::Cutter;
use crate::runs::{self, Runs};
use crate::whole::Whole;
use crate::{ModelReport, Rule, bounds, canonical, groups};

struct Region {
    graph: Graph,
    inputs: Inputs,
    observed: Vec<Option<(i64, i64)>>,
    /// Of the nodes as they were in the whole graph.
    description: Description,
    occurrences: u64,
}

impl Region {
    /// Equal for regions that compute the same on tensors of the same layouts, and on the same constants.
    fn key(&self) -> String {
        let calls = self.graph.nodes().iter().map(|node| (&node.op, &node.args, &node.kwargs));
        let layout = |spec: &InputSpec| match spec {
            InputSpec::Tensor(it) => {
                let constant = it.generator.as_ref().filter(|values| matches!(values, Generator::Data(_)));
                format!(
                    "{:?}",
                    (it.dtype(), it.shape(), it.strides(), it.offset(), it.alias_group, &it.device, constant)
                )
            }
            other => format!("{other:?}"),
        };
        format!(
            "{:?}",
            (
                Vec::from_iter(calls),
                self.graph.output(),
                Vec::from_iter(self.inputs.specs().iter().map(layout))
            )
        )
    }
}

#[derive(Default)]
pub(crate) struct Capture {
    /// By the file of each graph: for each of its regions, its place and the names of its nodes.
    graphs: BTreeMap<String, Vec<(usize, String)>>,
    regions: Vec<Region>,
    places: FxHashMap<String, usize>,
    runs: Runs,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// A capture as it is stored.
pub(crate) struct Files {
    pub(crate) index: Value,
    /// The name and text of each region, in the order of the index.
    pub(crate) regions: Vec<(String, String)>,
}

impl Capture {
    pub(crate) fn of(graphs: &[SavedGraph], rule: Rule) -> Capture {
        let sized = graphs.par_iter().zip(calls::of(graphs)).flat_map(|(saved, all)| {
            all.into_par_iter().map(move |calls| Capture::of_graph(saved, &calls, rule))
        });
        let (mut all, mut found) = (Capture::default(), Vec::new());
        for part in Vec::from_par_iter(sized) {
            // Each size of a graph finds the same faults.
            let known = all.diagnostics.len();
            for diagnostic in part.diagnostics {
                if !all.diagnostics[..known].contains(&diagnostic) {
                    all.diagnostics.push(diagnostic);
                }
            }
            let places = Vec::from_iter(part.regions.into_iter().map(|region| {
                let in_graph = region.occurrences;
                (all.add(region), in_graph)
            }));
            for (file, regions) in part.graphs {
                let moved = || regions.into_iter().map(|(place, nodes)| (places[place].0, nodes)).collect();
                all.graphs.entry(file).or_insert_with(moved);
            }
            found.push((part.runs, places));
        }
        for (region, total) in all.regions.iter_mut().zip(runs::occurrences(&found)) {
            region.occurrences = total;
        }
        all.regions
            .iter_mut()
            .for_each(|region| bounds::bound(&region.graph, &mut region.inputs, &region.observed));
        all
    }

    fn of_graph(saved: &SavedGraph, calls: &Calls, rule: Rule) -> Capture {
        let whole = Whole::read(saved, &calls.sizes);
        let mut capture = Capture { runs: Runs::of(saved, whole.as_ref().ok(), calls), ..Capture::default() };
        let whole = match whole {
            Ok(whole) => whole,
            Err(unreadable) => return Capture { diagnostics: vec![unreadable], ..capture },
        };
        capture.diagnostics.clone_from(&whole.warnings);
        let (cutter, mut listed) = (Cutter::of(&whole), Vec::new());
        for members in groups::regions(&whole.graph, &cutter.users, &whole.is_fusible, rule) {
            let region = cutter.extract(&whole.graph, &members).and_then(|found| {
                let (graph, inputs) = canonical::canonical(&found.graph, &found.inputs)?;
                let description = recanon_group::describe(&found.graph);
                Ok(Region { graph, inputs, observed: found.observed, description, occurrences: 1 })
            });
            match region {
                Ok(region) => {
                    let names = Vec::from_iter(members.iter().map(|&node| &*whole.graph.nodes()[node].name));
                    listed.push((capture.add(region), names.join(" ")));
                }
                Err(cause) => {
                    let message =
                        format!("left out the region at `{}`: {cause}", whole.graph.nodes()[members[0]].name);
                    capture.diagnostics.push(Diagnostic::error(&saved.path, message));
                }
            }
        }
        capture.graphs.insert(saved.name(), listed);
        capture
    }

    /// Gives the region's place.
    fn add(&mut self, region: Region) -> usize {
        let place = *self.places.entry(region.key()).or_insert(self.regions.len());
        match self.regions.get_mut(place) {
            Some(first) => {
                first.occurrences += region.occurrences;
                first.inputs.note_guesses(&region.inputs.guesses());
                for (all, more) in first.observed.iter_mut().zip(region.observed) {
                    *all = all.iter().copied().chain(more).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
                }
            }
            None => self.regions.push(region),
        }
        place
    }

    fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub(crate) fn report(&self, model: &str) -> ModelReport {
        ModelReport {
            model: model.into(),
            graphs: self.graphs.len(),
            regions: self.regions.len(),
            occurrences: self.regions.iter().map(|region| region.occurrences).fold(0, u64::saturating_add),
            dropped: self.errors().count(),
        }
    }

    pub(crate) fn files(&self, model: &str) -> Files {
        let (captured, regions): (Vec<Value>, _) = (self.regions.iter().enumerate())
            .map(|(number, region)| {
                let pattern = recanon_group::pattern_hash(&region.graph, &region.inputs).unwrap_or_default();
                let shape = recanon_group::shape_hash(&region.inputs);
                let name = format!("region_{number:03}_{}_{pattern}_{shape}.py", label(&region.description));
                let text = recanon_emit::region_text(&region.graph, model, &pattern, &shape);
                (entry(region, &name, &pattern, &shape), (name, text))
            })
            .unzip();
        let dropped = Vec::from_iter(self.errors().map(|error| {
            let reason =
                format!("{}: {}", error.path.file_name().unwrap_or_default().display(), error.message);
            json!({"filename": null, "pattern_hash": null, "shape_hash": null, "reason": reason})
        }));
        let kept = self.graphs.iter().filter(|(file, _)| recanon_ir::folder::is_graph_file(file));
        let nodes = Map::from_iter(kept.map(|(file, regions)| {
            let region = |(place, nodes): &(usize, _)| json!({"pattern_hash": captured[*place]["pattern_hash"], "nodes": nodes});
            (file.clone(), regions.iter().map(region).collect())
        }));
        let index = json!({
            "format_version": FORMAT_VERSION, "n_captured": captured.len(), "n_dropped": dropped.len(),
            "captured": captured, "dropped": dropped, "regions": nodes,
        });
        Files { index, regions }
    }
}

fn label(description: &Description) -> String {
    let reductions =
        std::collections::BTreeSet::from_iter(description.reduction_types.iter().map(String::as_str));
    if reductions.is_empty() { "pointwise".into() } else { Vec::from_iter(reductions).join("_") }
}

fn entry(region: &Region, file: &str, pattern: &str, shape: &str) -> Value {
    let Region { inputs, description, .. } = region;
    let mut entry = json!({
        "file": file, "kind": description.kind, "pattern_hash": pattern, "shape_hash": shape,
        "hash": format!("{pattern}_{shape}"), "inputs": Vec::from_iter(inputs.specs().iter().map(InputSpec::to_json)),
        "reduction_types": description.reduction_types, "n_ops": description.n_ops,
        "origin_ops": description.origin_ops, "occurrences": region.occurrences,
    });
    if !inputs.alias_group_bytes().is_empty() {
        entry["alias_group_nbytes"] = inputs.alias_group_bytes().into();
    }
    entry
}
