//! Reading a corpus for the commands that ask it something, with writers kept out meanwhile.

use std::mem::ManuallyDrop;
use std::path::Path;

use recanon_corpus::{Cache, Choice, Corpus, CorpusError, lock_for_reading};
use recanon_scan::{Bindings, ScanError};

use crate::{Status, flags, ui};

/// A command needs its corpus until it exits, so freeing it piece by piece would only delay that.
pub(crate) type Kept = ManuallyDrop<Corpus>;

/// The whole corpus. What cannot be read is reported.
pub(crate) fn corpus(root: &Path, bind: &flags::Bind) -> anyhow::Result<(Kept, Status)> {
    let bindings = bind.bindings();
    let read = corpus_at(root, &bindings)?;
    bind.for_paths([root])?;
    Ok(read)
}

fn corpus_at(root: &Path, bindings: &Bindings) -> anyhow::Result<(Kept, Status)> {
    let corpus = quietly(root, bindings)?;
    let status = ui::diagnostics(&corpus.diagnostics);
    Ok((Kept::new(corpus), status))
}

/// Without a word on what cannot be read.
pub(crate) fn quietly(root: &Path, bindings: &Bindings) -> anyhow::Result<Corpus> {
    let _lock = lock_for_reading(root, ui::waiting)?;
    let corpus = match recanon_os::cache_root().map(Cache::at) {
        Some(cache) => Corpus::read_cached(root, bindings, &cache),
        None => Corpus::read(root, bindings),
    };
    corpus.map_err(|error| match error {
        CorpusError::Scan(ScanError::NoCorpus(_)) => {
            anyhow::anyhow!(
                "{}: not a corpus; `recanon canonicalize` builds one from captures",
                root.display()
            )
        }
        other => other.into(),
    })
}

/// The one pattern and point that `name` means.
pub(crate) fn choice(root: &Path, name: &str, bind: &flags::Bind) -> anyhow::Result<(Choice, Status)> {
    let _lock = lock_for_reading(&recanon_corpus::root_for(root, name), ui::waiting)?;
    let choice = recanon_corpus::choose(root, name, &bind.bindings())?;
    let status = ui::diagnostics(&choice.diagnostics);
    bind.for_paths([recanon_corpus::folder_of(root, name, &choice)])?;
    Ok((choice, status))
}

/// The corpus at `path`, or else the one that the captures there would make.
pub(crate) fn corpus_or_captures(path: &Path, bindings: &Bindings) -> anyhow::Result<(Kept, Status)> {
    if recanon_scan::root_of(path).is_some() {
        return corpus_at(path, bindings);
    }
    let corpus = Corpus::of_captures(path, bindings)?;
    let status = ui::diagnostics(&corpus.diagnostics);
    Ok((Kept::new(corpus), status))
}
