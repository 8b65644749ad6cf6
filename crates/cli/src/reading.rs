//! Reading a corpus for the commands that ask it something, with writers kept out meanwhile.

use std::path::Path;

use recanon_corpus::{Choice, Corpus};
use recanon_emit::Lock;

use crate::{Status, flags, pipeline, ui};

/// The whole corpus. What cannot be read is reported.
pub(crate) fn corpus(root: &Path, bind: &flags::Bind) -> anyhow::Result<(Corpus, Status)> {
    let _lock = Lock::for_reading(root, || pipeline::waiting(root))?;
    let corpus = Corpus::read(root, &bind.bindings())?;
    let status = ui::diagnostics(&corpus.diagnostics);
    Ok((corpus, status))
}

/// The one pattern and point that `name` means.
pub(crate) fn choice(root: &Path, name: &str, bind: &flags::Bind) -> anyhow::Result<(Choice, Status)> {
    let _lock = Lock::for_reading(root, || pipeline::waiting(root))?;
    let choice = recanon_corpus::choose(root, name, &bind.bindings())?;
    let status = ui::diagnostics(&choice.diagnostics);
    Ok((choice, status))
}
