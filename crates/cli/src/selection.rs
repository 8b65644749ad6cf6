//! The flags that choose points.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use recanon_corpus::find::Queries;
use recanon_corpus::{Candidates, Chosen, Corpus, WholeGraph};
use recanon_pattern::{Matcher, Operands};

use crate::{Status, flags, reading, ui};

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Folders or starts of hashes, each perhaps with @POINT [default: the whole corpus]
    #[arg(value_name = "PATTERN[@POINT]")]
    patterns: Vec<String>,
    #[command(flatten)]
    pub(crate) corpus: flags::Corpus,
    /// Also the patterns and points of this benchmark set
    #[arg(long, value_name = "FILE")]
    pub(crate) set: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) models: flags::Models,
    /// Only the points that hold this query, as in `recanon find`
    #[arg(long, value_name = "QUERY")]
    find: Option<String>,
    /// Every point of each pattern [default: the first; with --model, all that the model runs]
    #[arg(long)]
    all_shapes: bool,
    #[command(flatten)]
    pub(crate) bind: flags::Bind,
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

    /// Takes every point if nothing is asked for.
    pub(crate) fn widen_if_empty(&mut self) {
        self.all_shapes |= self.patterns.is_empty() && self.set.is_none() && self.find.is_none();
    }

    /// For its models. What is wrong with the points that are chosen has been said.
    pub(crate) fn whole_corpus(&self) -> Option<Corpus> {
        reading::quietly(&self.corpus.path, &self.bind.bindings()).ok()
    }

    /// At least one point, in the order of their names.
    pub(crate) fn choose(&self) -> Result<(Vec<Chosen>, Status)> {
        let (candidates, status) = self.candidates()?;
        let matcher = self.find.as_ref().map(|query| -> Result<Matcher> {
            let query = Queries::read(&self.corpus.path, &[])
                .and_then(|mut it| it.parse(query, candidates.patterns()));
            Ok(Matcher::new([query.map_err(ui::fatal)?], Operands::ThroughViews)?)
        });
        let chosen = candidates.choose(&self.models.get(), matcher.transpose()?.as_ref(), self.all_shapes);
        ensure!(!chosen.is_empty(), "no point of {} is selected", self.corpus.path.display());
        Ok((chosen, status))
    }

    /// At least one.
    pub(crate) fn models_with_graphs(&self) -> Result<Vec<String>> {
        self.models.with_graphs(&self.corpus.path)
    }

    /// At least one, where the names are those of models and of their graphs.
    pub(crate) fn choose_graphs(&self, corpus: &Corpus) -> Result<Vec<WholeGraph>> {
        let (root, mut models) = (&self.corpus.path, self.models_with_graphs()?);
        let _lock = recanon_corpus::lock_for_reading(root, ui::waiting)?;
        let names = &self.patterns;
        models.retain(|model| names.is_empty() || names.iter().any(|name| name.contains(model.as_str())));
        let mut graphs = WholeGraph::of_models(root, corpus, &models);
        if let Some(name) = names.iter().find(|name| !graphs.iter().any(|it| it.is_named(name))) {
            bail!(
                "`{name}` is neither a model with whole graphs nor MODEL/full_graph_NNN.py of one that a step runs"
            );
        }
        graphs.retain(|graph| names.is_empty() || names.iter().any(|name| graph.is_named(name)));
        Ok(graphs)
    }

    fn candidates(&self) -> Result<(Candidates, Status)> {
        let (root, mut candidates) = (&self.corpus.path, Candidates::default());
        if self.patterns.is_empty() && self.set.is_none() {
            let (mut corpus, status) = reading::corpus(root, &self.bind)?;
            return Ok((Candidates::all(root, std::mem::take(&mut corpus.patterns)), status));
        }
        let listed = self
            .set
            .as_deref()
            .map(recanon_corpus::read_set)
            .transpose()
            .map_err(ui::fatal)?
            .unwrap_or_default();
        let names: BTreeSet<&String> = self.patterns.iter().chain(&listed).collect();
        let choices: Vec<_> =
            names.par_iter().map(|&name| (name, reading::choice(root, name, &self.bind))).collect();
        let mut status = Status::Clean;
        for (name, choice) in choices {
            match choice {
                Ok((choice, of_choice)) => {
                    candidates.add(root, name, choice);
                    status = status.and(of_choice);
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
