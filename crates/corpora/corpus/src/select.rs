//! Which points are to be measured or compiled.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use recanon_group::Fingerprint;
use recanon_pattern::{Matcher, Subject};
use recanon_sweep::Place;

use crate::{Choice, Models, Pattern, Point, Standalone, root_for};

/// The patterns to choose points from.
#[derive(Debug, Default)]
pub struct Candidates {
    patterns: Vec<Pattern>,
    /// For each, its folder and the id of the point that was named.
    origins: Vec<(PathBuf, Option<String>)>,
}

/// One chosen point.
#[derive(Debug)]
pub struct Chosen {
    /// What a sweep knows it by.
    pub place: Place,
    /// Its pattern.
    pub pattern: Arc<Pattern>,
    /// What is to be compiled in its stead, after [`make_dynamic`](crate::make_dynamic).
    pub dynamic: Option<Standalone>,
    folder: PathBuf,
    position: usize,
}

impl Candidates {
    /// The `patterns` of the corpus at `root`.
    pub fn all(root: &Path, patterns: Vec<Pattern>) -> Candidates {
        let (root, mut candidates) = (root_for(root, ""), Candidates::default());
        patterns.into_iter().for_each(|pattern| candidates.push(&root, pattern, None));
        candidates
    }

    /// Adds what [`choose`](crate::choose) has found for `name`: the point if that names one, and else the pattern.
    pub fn add(&mut self, root: &Path, name: &str, choice: Choice) {
        let point = choice.names_point.then(|| choice.point().id.clone());
        self.push(&root_for(root, name), choice.pattern, point);
    }

    fn push(&mut self, root: &Path, pattern: Pattern, point: Option<String>) {
        let inside = root.join("canonical").join(&pattern.name);
        let folder =
            if inside.exists() { inside } else { root.canonicalize().unwrap_or_else(|_| root.into()) };
        self.origins.push((folder, point));
        self.patterns.push(pattern);
    }

    /// In the order in which they were added.
    pub fn patterns(&self) -> &[Pattern] {
        &self.patterns
    }

    /// The points that `models` run and in which `matcher` finds something, each once, by their patterns' names.
    /// Unless there are `all_shapes` or named models, a pattern gives only its first.
    pub fn choose(self, models: &Models, matcher: Option<&Matcher>, all_shapes: bool) -> Vec<Chosen> {
        let Candidates { patterns, origins } = self;
        let most = if all_shapes || !models.is_all() { usize::MAX } else { 1 };
        let of_pattern = |(pattern, (folder, named)): (Pattern, (PathBuf, Option<String>))| {
            let pattern = Arc::new(pattern);
            let mut subject = Subject::new(&pattern.graph);
            let admitted = pattern.points.iter().enumerate().filter(|(_, point)| {
                named.as_ref().is_none_or(|id| *id == point.id)
                    && models.admit(point)
                    && matcher.is_none_or(|matcher| {
                        subject.set_inputs(&point.inputs);
                        !matcher.find(&subject).is_empty()
                    })
            });
            let chosen = |(position, point)| {
                let (place, pattern) = (place(&folder, &pattern, point), Arc::clone(&pattern));
                Chosen { place, folder: folder.clone(), pattern, position, dynamic: None }
            };
            admitted.take(most).map(chosen).collect::<Vec<_>>()
        };
        let mut chosen: Vec<_> = patterns.into_par_iter().zip(origins).flat_map(of_pattern).collect();
        chosen.sort_by(|a, b| (&a.pattern.name, a.position).cmp(&(&b.pattern.name, b.position)));
        let mut seen = HashSet::new();
        chosen.retain(|point| seen.insert(point.place.name()));
        chosen
    }
}

fn place(folder: &Path, pattern: &Pattern, point: &Point) -> Place {
    let is_ambiguous = pattern.points.iter().filter(|other| other.label == point.label).count() > 1;
    let label = if is_ambiguous { format!("{}_{}", point.label, point.id) } else { point.label.clone() };
    let mut place = Place::new(folder.join("repro.py").to_string_lossy(), label, &point.id);
    let call = Fingerprint::of(&pattern.graph, &point.inputs);
    place.work = call.and_then(|call| call.whole.first_chunk().copied()).map(u64::from_be_bytes);
    place.guessed = point.inputs.guesses().into_iter().map(|(symbol, size)| (symbol.into(), size)).collect();
    place
}

impl Chosen {
    /// The point.
    pub fn point(&self) -> &Point {
        &self.pattern.points[self.position]
    }

    /// The same program with other `sizes` for the symbols of its shape family, as a point that the corpus lacks.
    ///
    /// # Errors
    /// If they do not suit it.
    pub fn resized(&self, sizes: &[u64]) -> Result<Chosen, String> {
        let (graph, mut inputs) = recanon_emit::with_constants(&self.pattern.graph, &self.point().inputs);
        recanon_analysis::mend_to_run(&graph, &mut inputs);
        let (graph, inputs) = recanon_analysis::resized(&graph, &inputs, sizes)?;
        let (mut point, end) =
            (self.point().clone(), Vec::from_iter(sizes.iter().map(u64::to_string)).join("x"));
        (point.id, point.label) = (format!("{}-{end}", point.id), format!("{}-{end}", self.place.label));
        (point.inputs, point.usages) = (inputs, Vec::new());
        let pattern = Pattern { graph, points: vec![point], ..Pattern::clone(&self.pattern) };
        let (place, folder) = (place(&self.folder, &pattern, &pattern.points[0]), self.folder.clone());
        Ok(Chosen { place, folder, pattern: pattern.into(), position: 0, dynamic: None })
    }

    /// `PATTERN@POINT`.
    pub fn name(&self) -> String {
        format!("{}@{}", self.pattern.name, self.place.point)
    }

    /// The real path of its folder's `oracle.py`, if there is one.
    pub fn oracle(&self) -> Option<PathBuf> {
        self.folder.join("oracle.py").canonicalize().ok()
    }
}
