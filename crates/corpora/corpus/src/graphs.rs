//! The whole graphs of a corpus's models, and which point each of their regions is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use recanon_group::Fingerprint;
use recanon_ir::{Diagnostic, Graph, Inputs, Types, json};
use recanon_partition::{Called, Content, Standalone};
use recanon_scan::{Manifests, SavedGraph};
use recanon_sweep::{Place, Share, Step, Sweep};
use rustc_hash::FxHashMap;

use crate::pattern::DEFAULT_LABEL;
use crate::{Chosen, Corpus, Places};

/// A graph of a model, at one of its sizes.
#[non_exhaustive]
pub struct WholeGraph {
    /// What a sweep calls it, with its share of the model's step.
    pub place: Place,
    /// The model's name.
    pub model: String,
    /// The name of its file.
    pub file: String,
    /// What was read, or why nothing could be.
    pub content: Result<Content, Diagnostic>,
}

/// What a region of a whole graph is in the corpus.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Link {
    /// `FOLDER@POINT`, unless the corpus lacks it.
    pub point: Option<String>,
    /// What one run of it must move.
    pub bytes: Option<u64>,
}

/// The models of the corpus at `root` that have whole graphs, sorted.
pub fn models_with_graphs(root: &Path) -> Result<Vec<String>, Diagnostic> {
    let root = crate::root_for(root, "");
    let models = match root.join("manifest.json").exists() {
        true => BTreeSet::from_iter(Manifests::read(&root)?.models.into_keys()),
        // A few of the public corpus's have no manifest.
        false => {
            recanon_scan::find_graphs(&root.join("models")).into_iter().flatten().map(|it| it.model).collect()
        }
    };
    let has_graphs = |model: &String| {
        recanon_ir::folder::of_model(model).is_some_and(|it| !SavedGraph::all_in(&root.join(it)).is_empty())
    };
    Ok(models.into_iter().filter(has_graphs).collect())
}

impl Corpus {
    fn capture_of(&self, model: &str) -> String {
        let mut hasher = blake3::Hasher::new();
        for (pattern, point) in
            self.patterns.iter().flat_map(|it| it.points.iter().map(move |point| (it, point)))
        {
            for usage in point.usages.iter().filter(|it| it.model == model) {
                hasher.update(format!("{}@{} {}\n", pattern.name, point.id, usage.weight).as_bytes());
            }
        }
        hasher.finalize().to_hex()[..16].into()
    }

    /// Whether the points of `model` are here as they were when `step` was timed, and run as often.
    pub fn has_points_of(&self, model: &str, step: &Step) -> bool {
        step.capture.is_empty() || self.capture_of(model) == step.capture
    }

    /// The steps of `sweep` that can weigh these points, and for each of the others a sentence on why it cannot.
    pub fn steps_in<'a>(&self, sweep: &'a Sweep) -> (BTreeMap<&'a str, Step<'a>>, Vec<String>) {
        let (mut steps, mut doubts) = (sweep.steps(), Vec::new());
        steps.retain(|model, step| {
            let doubt = if !step.is_whole() {
                format!(
                    "only {} of the {} graphs of {model} have a time, so none counts",
                    step.measured, step.graphs
                )
            } else if !self.has_points_of(model, step) {
                format!(
                    "the graphs of {model} are not of the capture that the corpus has, so they weigh no point"
                )
            } else {
                return true;
            };
            doubts.push(doubt);
            false
        });
        (steps, doubts)
    }
}

impl WholeGraph {
    /// Those that one step of each of `models` runs, in order. It reads on the current rayon pool.
    pub fn of_models(root: &Path, corpus: &Corpus, models: &[String]) -> Vec<WholeGraph> {
        let root = crate::root_for(root, "");
        let of_model = |model: &String| {
            let folder = recanon_ir::folder::of_model(model).unwrap_or_default();
            let step = recanon_partition::step_in(&root.join(&folder));
            let (graphs, capture) = (step.len(), corpus.capture_of(model));
            Vec::from_iter(step.into_iter().map(|Called { file, sizes, runs, content }| {
                let sizes = Vec::from_iter(sizes.iter().map(|(symbol, size)| format!("{symbol}={size}")));
                let label = if sizes.is_empty() { DEFAULT_LABEL.into() } else { sizes.join(",") };
                let mut place = Place::new(folder.join(&file).to_string_lossy(), &label, &label);
                place.work = content.as_ref().ok().map(Content::digest);
                place.share = Some(Share { model: model.clone(), runs, graphs, capture: capture.clone() });
                WholeGraph { place, model: model.clone(), file, content }
            }))
        };
        models.par_iter().flat_map(of_model).collect()
    }

    /// Whether `name` is its model's, `MODEL/FILE` or a path that ends so, or that with `@` and its sizes.
    pub fn is_named(&self, name: &str) -> bool {
        let name = name.strip_suffix(&format!("@{}", self.place.point)).unwrap_or(name);
        name == self.model || Path::new(name).ends_with(Path::new(&self.model).join(&self.file))
    }

    /// For each of its regions.
    pub fn links(&self, corpus: &Corpus) -> Vec<Link> {
        let Ok(content) = &self.content else { return Vec::new() };
        let mut known = FxHashMap::default();
        for pattern in &corpus.patterns {
            for point in pattern.points.iter().filter(|it| it.usages.iter().any(|it| it.model == self.model))
            {
                let name = format!("{}@{}", pattern.name, point.id);
                known.extend(keys(&pattern.graph, &point.inputs).into_iter().map(|key| (key, name.clone())));
            }
        }
        let places = Places::of(corpus);
        let link = |(graph, inputs): (Graph, Inputs)| {
            // The public tools keep no offset or alias, and let captures with other constants share a point.
            let by_hashes = || {
                let (hash, id) =
                    (recanon_group::pattern_hash(&graph, &inputs)?, recanon_group::shape_hash(&inputs));
                places
                    .find(&hash, "", Some(&id))
                    .map(|(pattern, point)| format!("{}@{}", pattern.name, point.id))
            };
            Link {
                point: keys(&graph, &inputs)
                    .iter()
                    .find_map(|key| known.get(key).cloned())
                    .or_else(by_hashes),
                bytes: Types::infer(&graph, &inputs).bytes_moved(&graph),
            }
        };
        content.regions().into_iter().map(|region| region.map(link).unwrap_or_default()).collect()
    }
}

/// With its constants and without. Generators do not count, since people edit them.
fn keys(graph: &Graph, inputs: &Inputs) -> Vec<([u8; 32], Option<Vec<String>>)> {
    let Some(call) = Fingerprint::of(graph, inputs) else { return Vec::new() };
    let mut constants = Vec::from_iter(call.constants.iter().map(|(_, it)| json::to_line(&it.to_json())));
    constants.sort();
    vec![(call.layout, Some(constants)), (call.layout, None)]
}

/// Gives each of the `chosen` points that a model has in a dynamic graph the form that it has there.
pub fn make_dynamic(root: &Path, corpus: &Corpus, chosen: &mut [Chosen]) -> Result<(), Diagnostic> {
    let mut models = models_with_graphs(root)?;
    models.retain(|model| chosen.iter().flat_map(|it| &it.point().usages).any(|it| it.model == *model));
    let of_graph = |graph: &WholeGraph| {
        let Some(content) = graph.content.as_ref().ok().filter(|it| it.is_dynamic()) else {
            return Vec::new();
        };
        let links = graph.links(corpus).into_iter().enumerate();
        links.filter_map(|(region, link)| link.point.zip(content.dynamic_region(region))).collect()
    };
    let forms: Vec<_> = WholeGraph::of_models(root, corpus, &models).par_iter().flat_map(of_graph).collect();
    let mut forms = FxHashMap::<String, Standalone>::from_iter(forms.into_iter().rev());
    chosen.iter_mut().for_each(|point| point.dynamic = forms.remove(&point.name()));
    Ok(())
}
