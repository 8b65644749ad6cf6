//! Which points the flags name.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use recanon_bench::{Backend, Job, Settings};
use recanon_corpus::{Pattern, Point};
use recanon_group::Fingerprint;
use recanon_pattern::{Matcher, Operands, Subject};
use recanon_sweep::{Failure, Place};

use crate::commands::find::queries;
use crate::{Status, flags, reading, ui};

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Folders or starts of hashes, each perhaps with @POINT [default: the whole corpus]
    #[arg(value_name = "PATTERN[@POINT]")]
    patterns: Vec<String>,
    #[command(flatten)]
    pub(super) corpus: flags::Corpus,
    /// Also the patterns and points of this benchmark set
    #[arg(long, value_name = "FILE")]
    pub(super) set: Option<PathBuf>,
    #[command(flatten)]
    models: flags::Models,
    /// Only the points that hold this query, as in `recanon find`
    #[arg(long, value_name = "QUERY")]
    find: Option<String>,
    /// Every point of each pattern [default: the first; with --model, all that the model runs]
    #[arg(long)]
    all_shapes: bool,
    #[command(flatten)]
    pub(super) bind: flags::Bind,
}

/// One point to measure.
pub(crate) struct Chosen {
    pub(super) place: Place,
    folder: PathBuf,
    pub(crate) pattern: Arc<Pattern>,
    position: usize,
}

/// Patterns, each with its folder and the id of the point that was named.
#[derive(Default)]
struct Candidates {
    patterns: Vec<Pattern>,
    origins: Vec<(PathBuf, Option<String>)>,
}

impl Candidates {
    fn add(&mut self, root: &Path, pattern: Pattern, point: Option<String>) {
        let inside = root.join("canonical").join(&pattern.name);
        let folder =
            if inside.exists() { inside } else { root.canonicalize().unwrap_or_else(|_| root.into()) };
        self.origins.push((folder, point));
        self.patterns.push(pattern);
    }
}

impl Selection {
    pub(crate) fn of_pattern(
        name: String,
        corpus: flags::Corpus,
        bind: flags::Bind,
        all_shapes: bool,
    ) -> Self {
        let models = flags::Models::default();
        Selection { patterns: vec![name], corpus, set: None, models, find: None, all_shapes, bind }
    }

    /// At least one point, in the order of their names.
    pub(crate) fn choose(&self) -> Result<(Vec<Chosen>, Status)> {
        let (Candidates { patterns, origins }, status) = self.candidates()?;
        let matcher = self.find.as_ref().map(|query| -> Result<Matcher> {
            let query = queries::parse(&mut queries::library(&self.corpus.path, &[])?, query, &patterns)?;
            Ok(Matcher::new([query], Operands::ThroughViews)?)
        });
        let matcher = matcher.transpose()?;
        let most = if self.all_shapes || !self.models.is_all() { usize::MAX } else { 1 };
        let of_pattern = |(pattern, (folder, named)): (Pattern, (PathBuf, Option<String>))| {
            let pattern = Arc::new(pattern);
            let mut subject = Subject::new(&pattern.graph);
            let admitted = pattern.points.iter().enumerate().filter(|(_, point)| {
                named.as_ref().is_none_or(|id| *id == point.id)
                    && (self.models.is_all() || point.usages.iter().any(|it| self.models.includes(&it.model)))
                    && matcher.as_ref().is_none_or(|matcher| {
                        subject.set_inputs(&point.inputs);
                        !matcher.find(&subject).is_empty()
                    })
            });
            let chosen = |(position, point)| {
                let (place, pattern) = (place(&folder, &pattern, point), Arc::clone(&pattern));
                Chosen { place, folder: folder.clone(), pattern, position }
            };
            admitted.take(most).map(chosen).collect::<Vec<_>>()
        };
        let mut chosen: Vec<_> = patterns.into_par_iter().zip(origins).flat_map(of_pattern).collect();
        chosen.sort_by(|a, b| (&a.pattern.name, a.position).cmp(&(&b.pattern.name, b.position)));
        let mut seen = HashSet::new();
        chosen.retain(|point| seen.insert(point.place.name()));
        ensure!(!chosen.is_empty(), "no point of {} is selected", self.corpus.path.display());
        Ok((chosen, status))
    }

    fn candidates(&self) -> Result<(Candidates, Status)> {
        let (root, mut candidates) = (&self.corpus.path, Candidates::default());
        if self.patterns.is_empty() && self.set.is_none() {
            let (mut corpus, status) = reading::corpus(root, &self.bind)?;
            let root = recanon_corpus::root_for(root, "");
            corpus.patterns.drain(..).for_each(|pattern| candidates.add(&root, pattern, None));
            return Ok((candidates, status));
        }
        let listed = self.set.as_deref().map(super::set::names).transpose()?.unwrap_or_default();
        let names: BTreeSet<&String> = self.patterns.iter().chain(&listed).collect();
        let choices: Vec<_> =
            names.par_iter().map(|&name| (name, reading::choice(root, name, &self.bind))).collect();
        let mut status = Status::Clean;
        for (name, choice) in choices {
            match choice {
                Ok((choice, of_choice)) => {
                    let point = choice.names_point.then(|| choice.point().id.clone());
                    candidates.add(&recanon_corpus::root_for(root, name), choice.pattern, point);
                    status = if of_choice == Status::Clean { status } else { of_choice };
                }
                Err(error) if self.patterns.contains(name) => return Err(error),
                // A set outlives the patterns that it lists.
                Err(error) => {
                    ui::error(format_args!("{name} of the set: {error:#}"));
                    status = Status::Findings;
                }
            }
        }
        Ok((candidates, status))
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
    pub(crate) fn point(&self) -> &Point {
        &self.pattern.points[self.position]
    }

    /// `PATTERN@POINT`.
    pub(crate) fn name(&self) -> String {
        format!("{}@{}", self.pattern.name, self.place.point)
    }

    /// Without an oracle.
    pub(crate) fn plain_job(&self, settings: &Settings) -> Job {
        let (graph, mut inputs) = (&self.pattern.graph, self.point().inputs.clone());
        recanon_analysis::mend_to_run(graph, &mut inputs);
        Job::new(&self.place.name(), graph, &inputs, settings)
    }

    pub(super) fn job(&self, settings: &Settings) -> Result<Job, Failure> {
        let job = self.plain_job(settings);
        if settings.backend != Backend::Oracle {
            return Ok(job);
        }
        let oracle = self.folder.join("oracle.py").canonicalize();
        Ok(job.with_oracle(
            oracle.map_err(|_| Failure::new("unsupported", "there is no oracle.py"))?,
            &self.place.point,
        ))
    }
}
