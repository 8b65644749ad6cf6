//! Reading sweeps, and the corpus that they can be read without.

use std::path::{Path, PathBuf};

use anyhow::Result;
use recanon_sweep::Sweep;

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
