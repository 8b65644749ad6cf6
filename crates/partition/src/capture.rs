//! The distinct regions of one model, and its capture folder.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rayon::prelude::*;
use recanon_ir::limits::FORMAT_VERSION;
use recanon_ir::stage::Description;
use recanon_ir::{Diagnostic, Generator, Graph, InputSpec, Inputs, Severity, json};
use recanon_scan::SavedGraph;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use crate::whole::Whole;
use crate::{ModelReport, Rule, bounds, canonical, extract, groups};

const INDEX: &str = "index.json";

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
    graphs: usize,
    regions: Vec<Region>,
    places: FxHashMap<String, usize>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl Capture {
    pub(crate) fn of(graphs: &[SavedGraph], rule: Rule) -> Capture {
        let parts: Vec<Capture> = graphs.par_iter().map(|saved| Capture::of_graph(saved, rule)).collect();
        let mut all = Capture::default();
        for part in parts {
            all.graphs += part.graphs;
            all.diagnostics.extend(part.diagnostics);
            part.regions.into_iter().for_each(|region| all.add(region));
        }
        all.regions
            .iter_mut()
            .for_each(|region| bounds::bound(&region.graph, &mut region.inputs, &region.observed));
        all
    }

    fn of_graph(saved: &SavedGraph, rule: Rule) -> Capture {
        let whole = match Whole::read(saved) {
            Ok(whole) => whole,
            Err(unreadable) => return Capture { diagnostics: vec![unreadable], ..Capture::default() },
        };
        let mut capture = Capture { graphs: 1, diagnostics: whole.warnings.clone(), ..Capture::default() };
        let (users, mut returned) = (groups::users(&whole.graph), FxHashSet::default());
        whole.graph.output().for_each_value(&mut |value| _ = returned.insert(value));
        for members in groups::regions(&whole.graph, &users, &whole.is_fusible, rule) {
            let region = extract::extract(&whole, &users, &returned, &members).and_then(|found| {
                let (graph, inputs) = canonical::canonical(&found.graph, &found.inputs)?;
                let description = recanon_group::describe(&found.graph);
                Ok(Region { graph, inputs, observed: found.observed, description, occurrences: 1 })
            });
            match region {
                Ok(region) => capture.add(region),
                Err(cause) => {
                    let message =
                        format!("left out the region at `{}`: {cause}", whole.graph.nodes()[members[0]].name);
                    capture.diagnostics.push(Diagnostic::error(&saved.path, message));
                }
            }
        }
        capture
    }

    fn add(&mut self, region: Region) {
        let place = *self.places.entry(region.key()).or_insert(self.regions.len());
        match self.regions.get_mut(place) {
            Some(first) => {
                first.occurrences += region.occurrences;
                for (all, more) in first.observed.iter_mut().zip(region.observed) {
                    *all = all.iter().copied().chain(more).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
                }
            }
            None => self.regions.push(region),
        }
    }

    /// The index goes last and in one step, so the folder always holds a whole capture.
    pub(crate) fn write(&self, model: &str, folder: &Path) -> Result<ModelReport, Diagnostic> {
        let errors = self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
        let dropped = errors.map(|error| {
            let reason =
                format!("{}: {}", error.path.file_name().unwrap_or_default().display(), error.message);
            json!({"filename": null, "pattern_hash": null, "shape_hash": null, "reason": reason})
        });
        let dropped: Vec<Value> = dropped.collect();
        let occurrences = self.regions.iter().map(|region| region.occurrences).sum();
        let report = ModelReport {
            model: model.into(),
            graphs: self.graphs,
            regions: self.regions.len(),
            occurrences,
            dropped: dropped.len(),
        };
        // A model of which nothing could be read keeps what it had.
        if self.graphs > 0 {
            self.write_files(model, folder, dropped).map_err(|error| Diagnostic::error(folder, error))?;
        }
        Ok(report)
    }

    fn write_files(&self, model: &str, folder: &Path, dropped: Vec<Value>) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let (mut captured, mut names) = (Vec::new(), FxHashSet::default());
        for (number, region) in self.regions.iter().enumerate() {
            let pattern = recanon_group::pattern_hash(&region.graph, &region.inputs).unwrap_or_default();
            let shape = recanon_group::shape_hash(&region.inputs);
            let name = format!("region_{number:03}_{}_{pattern}_{shape}.py", label(&region.description));
            replace(folder, &name, &recanon_emit::region_text(&region.graph, model, &pattern, &shape))?;
            captured.push(entry(region, &name, &pattern, &shape));
            names.insert(name);
        }
        let index = json!({
            "format_version": FORMAT_VERSION, "n_captured": captured.len(), "n_dropped": dropped.len(),
            "captured": captured, "dropped": dropped,
        });
        replace(folder, INDEX, &json::to_pretty(&index))?;
        for file in fs::read_dir(folder)? {
            let name = file?.file_name().to_string_lossy().into_owned();
            if is_region_name(&name) && !names.contains(&name) {
                fs::remove_file(folder.join(name))?;
            }
        }
        Ok(())
    }
}

/// Whether the name is one that a capture gives its files, rather than one that a person chose.
fn is_region_name(name: &str) -> bool {
    let parts = Vec::from_iter(
        name.strip_prefix("region_").and_then(|rest| rest.strip_suffix(".py")).unwrap_or_default().split('_'),
    );
    matches!(parts[..], [number, _, .., pattern, shape] if number.parse::<u32>().is_ok() && (pattern.len(), shape.len()) == (12, 8))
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

fn replace(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let mut file =
        tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(folder.join(name)).map(drop).map_err(|error| error.error)
}
