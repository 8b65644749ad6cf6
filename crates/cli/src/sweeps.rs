//! Reading sweeps, and the corpus that they can be read without.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use recanon_corpus::Corpus;
use recanon_corpus::top::Timings;
use recanon_sweep::Sweep;
use recanon_text::count;

use crate::reading::{self, Kept};
use crate::{Status, flags, ui};

#[derive(clap::Args)]
pub(crate) struct OptionalCorpus {
    /// The corpus [default: repros, if it exists]
    #[arg(long = "corpus", value_name = "DIR")]
    named: Option<PathBuf>,
    #[command(flatten)]
    bind: flags::Bind,
}

impl OptionalCorpus {
    pub(crate) fn path(&self) -> Option<&Path> {
        self.named.as_deref().or(Some(Path::new("repros")).filter(|default| default.exists()))
    }

    pub(crate) fn read(&self, status: &mut Status) -> Result<Option<Kept>> {
        let Some(path) = self.path() else { return self.bind.for_paths(None::<&Path>).map(|_| None) };
        let (corpus, of_reading) = reading::corpus(path, &self.bind)?;
        *status = status.and(of_reading);
        Ok(Some(corpus))
    }
}

/// Results that cannot be used are reported.
pub(crate) fn read(path: &Path, status: &mut Status) -> Result<Sweep> {
    let sweep = Sweep::read(path)?;
    *status = status.and(ui::diagnostics(&sweep.diagnostics));
    Ok(sweep)
}

/// Those of the points of `corpus`, of which there must be one.
pub(crate) fn timings(path: &Path, corpus: &Corpus, status: &mut Status) -> Result<Timings> {
    let sweep = read(path, status)?;
    let (timings, path) = (Timings::place(corpus, &sweep), path.display());
    ensure!(sweep.counts().measured > 0, "{path}: no point of this sweep was measured");
    corpus.steps_in(&sweep).1.iter().for_each(|doubt| ui::warning(format_args!("{path}: {doubt}")));
    let unplaced = count(timings.unplaced(), "result");
    ensure!(!timings.is_empty(), "{path}: has {unplaced}, but none for a point of this corpus");
    if timings.unplaced() > 0 {
        ui::warning(format_args!("{path}: found no single point for {unplaced}"));
    }
    Ok(timings)
}
