//! What the stages are told, for each way of changing a corpus.

use std::path::{Path, PathBuf};

use recanon_emit::{Layout, Mode, Report, Writer};
use recanon_group::Prune;
use recanon_ir::stage::GroupBy;
use recanon_scan::Scan;

use crate::{PipelineError, stages};

/// How a corpus is built from captures.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rebuild {
    /// By default as the corpus is grouped, or else as the one that is read, or else by the recorded hashes.
    pub group_by: Option<GroupBy>,
    /// Replace a model of the same name even if it seems to be another model.
    pub replace: bool,
    /// Drop the models and points that the captures do not have.
    pub prune: bool,
    /// Overwrite files that were edited.
    pub force: bool,
}

/// How captures are added to a corpus.
#[derive(Clone, Copy, Debug, Default)]
pub struct Merge {
    /// Replace a model of the same name even if it seems to be another model.
    pub replace: bool,
    /// Change nothing.
    pub dry_run: bool,
    /// For a new corpus. By default it is grouped as one that is read, or else by the recorded hashes.
    pub group_by: Option<GroupBy>,
}

/// A change to a corpus, which is locked until this has run. Each constructor calls `on_wait` before it waits for that.
pub struct Job {
    scan: Scan,
    grouping: recanon_group::Options,
    corpus: PathBuf,
    writer: Writer,
}

impl Job {
    /// Builds `corpus` from what `scan` finds.
    pub fn rebuild(
        scan: Scan,
        corpus: &Path,
        how: &Rebuild,
        on_wait: impl FnOnce(),
    ) -> Result<Job, PipelineError> {
        let mut grouping = recanon_group::Options::default();
        grouping.replace_all_models = how.prune;
        grouping.prune = if how.prune { Prune::All } else { Prune::Replaced };
        let mut writing = recanon_emit::Options::default();
        writing.mode = if how.prune { Mode::Replace } else { Mode::Rebuild };
        (writing.force, writing.replace) = (how.force, how.replace || how.prune);
        writing.regroup = how.group_by.is_some();
        writing.group_by = how.group_by.unwrap_or_else(|| grouping_of(&scan.captures));
        Ok(Job { scan, grouping, corpus: corpus.into(), writer: Writer::open(corpus, writing, on_wait)? })
    }

    /// Adds what `scan` finds to `corpus`.
    pub fn merge(
        mut scan: Scan,
        corpus: &Path,
        how: &Merge,
        on_wait: impl FnOnce(),
    ) -> Result<Job, PipelineError> {
        let mut writing = recanon_emit::Options::default();
        (writing.mode, writing.dry_run, writing.replace) = (Mode::Update, how.dry_run, how.replace);
        writing.group_by = how.group_by.unwrap_or_else(|| grouping_of(&scan.captures));
        let writer = Writer::open(corpus, writing, on_wait)?;
        (scan.naming.name_root, scan.naming.infer_suite) = (true, writer.layout() == Layout::Public);
        Ok(Job::merge_with(scan, corpus, writer))
    }

    /// As [`Job::merge`], for whoever has opened `corpus` already and has named the models by what it holds.
    pub fn merge_with(scan: Scan, corpus: &Path, writer: Writer) -> Job {
        let mut grouping = recanon_group::Options::default();
        grouping.recompute_hashes = writer.layout() == Layout::Public;
        Job { scan, grouping, corpus: corpus.into(), writer }
    }

    /// Removes the points and patterns of `corpus` that no model uses.
    pub fn gc(corpus: &Path, dry_run: bool, on_wait: impl FnOnce()) -> Result<Job, PipelineError> {
        if !corpus.exists() {
            return Err(PipelineError::NoCorpus(corpus.into()));
        }
        let mut writing = recanon_emit::Options::default();
        (writing.mode, writing.dry_run, writing.collects) = (Mode::Update, dry_run, true);
        let writer = Writer::open(corpus, writing, on_wait)?;
        if !writer.has_manifest() {
            return Err(PipelineError::NoManifest(corpus.into()));
        }
        let (mut scan, mut grouping) = (Scan::default(), recanon_group::Options::default());
        (scan.listed_models_only, grouping.prune) = (true, Prune::All);
        Ok(Job { scan, grouping, corpus: corpus.into(), writer })
    }

    /// Runs the stages, over the stored folders too, and calls `advance` for each file that is parsed. Call it from
    /// outside the rayon pool, since it waits for stages that use the pool.
    pub fn run(self, advance: Option<&(dyn Fn() + Sync)>) -> Result<Report, PipelineError> {
        let Job { mut scan, mut grouping, corpus, writer } = self;
        (grouping.group_by, grouping.folders) = (writer.group_by(), writer.folders());
        scan.stored = Some((corpus, grouping.folders.iter().map(|folder| folder.name.clone()).collect()));
        stages::run(&scan, grouping, writer, advance)
    }
}

/// How a new corpus is to be grouped that is made from `sources`: as any corpus among them is.
fn grouping_of(sources: &[PathBuf]) -> GroupBy {
    let manifests =
        sources.iter().filter_map(|source| Some(recanon_scan::root_of(source)?.join("manifest.json")));
    let mut manifests = manifests.filter_map(|path| recanon_scan::read_json(&path).ok());
    if manifests.any(|manifest| manifest["group_by"] == "structure") {
        GroupBy::Structure
    } else {
        GroupBy::Recorded
    }
}
