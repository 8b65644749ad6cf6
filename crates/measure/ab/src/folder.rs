//! The files that a run leaves.

use std::io::Write;
use std::path::{Path, PathBuf};

use recanon_bench::SIDES;
use recanon_corpus::Corpus;
use recanon_output::{Kind, Output, source_of};
use recanon_report::{Comparison, Page, scrubber_for};
use recanon_sweep::{Code, Finished, Run, Setup, Sweep};

use crate::Error;

/// The right to write two sweeps, their page, their diffs and two logs into one folder.
#[derive(Debug)]
pub struct Folder {
    pub(crate) path: PathBuf,
    page: Output,
    diffs: Output,
}

/// What has been written.
#[derive(Debug)]
#[non_exhaustive]
pub struct Results {
    /// The base and the head.
    pub sweeps: [Sweep; 2],
    /// Each file that had to make way, and where it is now.
    pub kept: Vec<(PathBuf, PathBuf)>,
    /// Reasons to doubt them, a sentence each.
    pub warnings: Vec<String>,
}

fn claim(folder: &Path, name: &str, kind: Kind) -> Result<Output, Error> {
    Ok(Output::claim(&folder.join(name), kind, source_of([folder], "ab"))?)
}

/// Gives the file and its backup, if one was made.
pub(crate) fn save(output: &Output, text: &str) -> Result<Option<(PathBuf, PathBuf)>, Error> {
    let mut draft = output.begin()?;
    draft.as_file().write_all(text.as_bytes()).map_err(|error| Error::Io(output.path().into(), error))?;
    Ok(draft.commit()?.map(|backup| (output.path().into(), backup)))
}

impl Folder {
    /// # Errors
    /// If it cannot be made, or has another's file under one of our names.
    pub fn claim(path: &Path) -> Result<Folder, Error> {
        std::fs::create_dir_all(path).map_err(|error| Error::Io(path.into(), error))?;
        let (page, diffs) =
            (claim(path, "report.html", Kind::Report)?, claim(path, "code.diff", Kind::Notes)?);
        Ok(Folder { path: path.into(), page, diffs })
    }

    pub(crate) fn sweep(&self, side: usize) -> PathBuf {
        self.path.join(format!("{}.json", SIDES[side]))
    }

    pub(crate) fn log(&self, side: usize) -> Result<Output, Error> {
        claim(&self.path, &format!("{}.log", SIDES[side]), Kind::Notes)
    }

    /// Joins the folders of several shards into this one.
    ///
    /// # Errors
    /// As [`Run::merge`].
    pub fn merge(&self, parts: &[PathBuf], corpus: Option<&Corpus>) -> Result<Results, Error> {
        let merged = |side: usize| {
            let sweeps = Vec::from_iter(parts.iter().map(|part| part.join(format!("{}.json", SIDES[side]))));
            Run::merge(&sweeps, &Setup::default(), &self.sweep(side))
        };
        self.complete([merged(0)?, merged(1)?], corpus)
    }

    pub(crate) fn complete(
        &self,
        finished: [Finished; 2],
        corpus: Option<&Corpus>,
    ) -> Result<Results, Error> {
        let backups =
            finished.iter().flat_map(|it| it.kept.iter().map(|kept| (it.path.clone(), kept.clone())));
        let mut kept = Vec::from_iter(backups);
        // As `compare` has them, which refuses that of a shard without points.
        let sweeps = finished.map(|it| Sweep::read(&it.path).unwrap_or(it.sweep));
        let mut page = Page::default();
        (page.base, page.sweep) = (Some((SIDES[0], &sweeps[0])), Some((SIDES[1], &sweeps[1])));
        (page.corpus, page.scrubber) = (corpus, scrubber_for([&*self.path]));
        kept.extend(save(&self.page, &page.render()?.0)?);
        kept.extend(save(&self.diffs, &diffs(&Comparison::of(&sweeps[0], &sweeps[1], None)))?);
        Ok(Results { sweeps, kept, warnings: Vec::new() })
    }
}

fn diffs(comparison: &Comparison) -> String {
    let changed = comparison.all().filter_map(|it| Some((it.name(), it.pair?)));
    let mut changed = Vec::from_iter(changed.filter(|(_, pair)| pair.code == Some(Code::Changed)));
    changed.sort_by(|a, b| a.0.cmp(&b.0));
    let each = changed.iter().map(|(name, pair)| {
        let causes =
            String::from_iter(pair.causes.iter().map(|cause| format!("# {name}: {cause} differs\n")));
        format!("{causes}--- base/{name}\n+++ head/{name}\n{}", pair.diff)
    });
    format!("# recanon ab: the code that changed\n{}", String::from_iter(each))
}
