//! Giving the graphs that a run of a program saved their place among the captures.

use std::path::{Path, PathBuf};

use recanon_emit::{Layout, Writer};
use recanon_ir::Diagnostic;
use recanon_os::FolderSwap;
use recanon_scan::Naming;

use crate::capture::Capture;
use crate::folder::{Earlier, Graphs, Write};
use crate::source::{Holder, Program, Relation, real};
use crate::{PartitionError, Report, Rule};

/// A run of a program, and where its capture is to go.
#[derive(Clone, Debug)]
pub struct Recording {
    /// What is run.
    pub program: Program,
    /// The model's name.
    pub model: String,
    /// Whether the user chose the name. Otherwise a number is added to it where something else has it.
    pub is_named: bool,
    /// The folder above the models' folders.
    pub out: PathBuf,
    /// The corpus that the model is then merged into.
    pub corpus: PathBuf,
    /// How the graphs are cut.
    pub rule: Rule,
    /// Replace whatever has the name.
    pub replace: bool,
}

/// What became of the graphs of a run.
#[derive(Debug)]
pub enum Outcome {
    /// They are a model's capture now.
    Stored {
        /// The model's name.
        model: String,
        /// What was cut and what was left out.
        report: Report,
    },
    /// The run was not whole, and the model that it would have replaced stays.
    Withheld {
        /// The model's name.
        model: String,
        /// Whether they hold anything that the model's capture lacks.
        has_news: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Replace,
    SetAside,
    Withhold,
    Taken,
}

impl Recording {
    /// Fails if the run, however it goes, could not have its name.
    pub fn check(&self, corpus: &Writer) -> Result<(), PartitionError> {
        let earlier = Earlier::read(&self.folder_of(&self.model)?)?;
        let holders = self.holders(&self.model, &earlier, corpus);
        let other = holders.iter().find(|(_, relation)| *relation == Relation::Other);
        match other.filter(|_| self.is_named && !self.replace) {
            Some((Holder::Folder, _)) => Err(self.occupied(&earlier.folder)),
            Some((Holder::Corpus, _)) => Err(self.occupied(&self.corpus)),
            None => Ok(()),
        }
    }

    /// Cuts the graphs in `saved`, and puts them with their regions into the model's folder in one step.
    /// `is_complete` says that the program succeeded and that every graph was saved.
    pub fn store(&self, saved: &Path, is_complete: bool, corpus: &Writer) -> Result<Outcome, PartitionError> {
        let found = recanon_scan::find_graphs(saved).into_iter().collect::<Result<Vec<_>, _>>()?;
        crate::calls::fold(&found, is_complete)?;
        let (mut capture, graphs) = (Capture::of(&found, self.rule), Graphs::in_folder(saved)?);
        let is_complete = is_complete && capture.report("").graphs == found.len();
        let mut model = self.model.clone();
        for number in 2.. {
            let folder = self.folder_of(&model)?;
            let swap = FolderSwap::begin(&folder, || ())?;
            let earlier = Earlier::read(&folder)?;
            let verdict = self.verdict(&model, &earlier, corpus, &graphs, is_complete);
            match verdict {
                Verdict::Taken if self.is_named => return Err(self.occupied(&folder)),
                Verdict::Taken => model = format!("{}-{number}", self.model),
                Verdict::Withhold => {
                    return Ok(Outcome::Withheld { model, has_news: !graphs.are_among(&earlier.graphs) });
                }
                Verdict::Replace | Verdict::SetAside => {
                    let (files, source) = (&capture.files(&model), Some(self.record(&folder)));
                    let sets_aside = verdict == Verdict::SetAside;
                    let aside =
                        earlier.replace(swap, Write { files, source, graphs: Some(&graphs), sets_aside })?;
                    for diagnostic in &mut capture.diagnostics {
                        diagnostic.path = folder.join(diagnostic.path.file_name().unwrap_or_default());
                    }
                    capture.diagnostics.extend(aside);
                    break;
                }
            }
        }
        let report = Report { models: vec![capture.report(&model)], diagnostics: capture.diagnostics };
        Ok(Outcome::Stored { model, report })
    }

    fn verdict(
        &self,
        model: &str,
        earlier: &Earlier,
        corpus: &Writer,
        new: &Graphs,
        is_complete: bool,
    ) -> Verdict {
        let loses = !earlier.has_graphs() || !earlier.graphs.are_among(new);
        let verdict = |(holder, relation)| match relation {
            _ if self.replace => Verdict::Replace,
            Relation::Other => Verdict::Taken,
            _ if !loses && holder == Holder::Folder => Verdict::Replace,
            Relation::OtherArguments | Relation::OtherCommand if !self.is_named => Verdict::Taken,
            Relation::Unrecorded if !self.is_named && holder == Holder::Corpus => Verdict::Taken,
            _ if !is_complete => Verdict::Withhold,
            Relation::OtherCommand | Relation::Unrecorded if holder == Holder::Folder => Verdict::SetAside,
            _ => Verdict::Replace,
        };
        self.holders(model, earlier, corpus).into_iter().map(verdict).max().unwrap_or(Verdict::Replace)
    }

    /// What has the name now. A model in the corpus that came from the capture folder does not count again.
    fn holders(&self, model: &str, earlier: &Earlier, corpus: &Writer) -> Vec<(Holder, Relation)> {
        let in_folder = (earlier.has_regions() || earlier.has_graphs()).then(|| earlier.source());
        let naming = self.naming(model, corpus);
        let model = naming.key(model);
        let in_corpus = corpus.has_model(&model).then(|| corpus.source_of(&model));
        let record = self.record(&earlier.folder);
        [(Holder::Folder, in_folder), (Holder::Corpus, in_corpus.filter(|_| in_corpus != in_folder))]
            .into_iter()
            .filter_map(|(holder, source)| Some((holder, Relation::between(holder, source?, &record))))
            .collect()
    }

    /// How `model` is named when it is merged.
    pub fn naming(&self, model: &str, corpus: &Writer) -> Naming {
        let mut naming = Naming::default();
        (naming.root_model, naming.infer_suite) = (Some(model.into()), corpus.layout() == Layout::Public);
        naming
    }

    fn folder_of(&self, model: &str) -> Result<PathBuf, Diagnostic> {
        let folder = self.out.join(model);
        if real(&folder) == real(&self.corpus) {
            return Err(Diagnostic::error(
                folder,
                "one folder cannot be both the corpus and a model's capture",
            ));
        }
        Ok(folder)
    }

    fn record(&self, folder: &Path) -> String {
        self.program.record(folder, &self.corpus, self.is_named)
    }

    fn occupied(&self, holder: &Path) -> PartitionError {
        PartitionError::Occupied { model: self.model.clone(), folder: holder.into() }
    }
}
