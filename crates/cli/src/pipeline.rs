//! scan, parse, group and emit, each on a thread of its own and joined by bounded channels.

use std::path::{Path, PathBuf};
use std::thread;

use crossbeam_channel::bounded;
use recanon_emit::{EmitError, Report, Writer};
use recanon_ir::stage::{GroupBy, Message};
use recanon_scan::{Scan, ScanError};

use crate::ui;

/// Messages that may wait between two stages.
const CAPACITY: usize = 512;

pub(crate) fn open(corpus: &Path, options: recanon_emit::Options) -> Result<Writer, EmitError> {
    Writer::open(corpus, options, || waiting(corpus))
}

/// How a new corpus is to be grouped that is made from `sources`: as any corpus among them is.
pub(crate) fn grouping_of(sources: &[PathBuf]) -> GroupBy {
    let manifests =
        sources.iter().filter_map(|source| Some(recanon_scan::root_of(source)?.join("manifest.json")));
    let mut manifests = manifests.filter_map(|path| recanon_scan::read_json(&path).ok());
    if manifests.any(|manifest| manifest["group_by"] == "structure") {
        GroupBy::Structure
    } else {
        GroupBy::Recorded
    }
}

pub(crate) fn waiting(corpus: &Path) {
    ui::note(format_args!("waiting for another recanon to finish with {}", corpus.display()));
}

/// Runs the stages over `scan` and over the folders of `corpus` that `writer` wants back.
pub(crate) fn run(
    mut scan: Scan,
    mut grouping: recanon_group::Options,
    corpus: &Path,
    writer: Writer,
) -> anyhow::Result<Report> {
    grouping.group_by = writer.group_by();
    grouping.folders = writer.folders();
    scan.stored = Some((corpus.into(), grouping.folders.iter().map(|folder| folder.name.clone()).collect()));

    let (sources, to_parse) = bounded(CAPACITY);
    let (mut programs, to_group) = bounded(CAPACITY);
    let (patterns, to_emit) = bounded(CAPACITY);
    let progress = ui::progress("files read", None);
    let (scanned, emitted) = thread::scope(|scope| {
        if !progress.is_hidden() {
            let (tapped, to_count) = bounded(CAPACITY);
            let onward = std::mem::replace(&mut programs, tapped);
            let counted = to_count
                .into_iter()
                .inspect(|message| progress.inc(matches!(message, Message::Item(_)).into()));
            scope.spawn(move || { counted }.all(|message| onward.send(message).is_ok()));
        }
        let scanning = scope.spawn(|| recanon_scan::run(&scan, sources));
        scope.spawn(|| recanon_parse::run(to_parse, programs));
        scope.spawn(|| recanon_group::run(grouping, to_group, patterns));
        let emitted = writer.run(to_emit);
        (scanning.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), emitted)
    });
    match (scanned, emitted) {
        (Ok(()) | Err(ScanError::Disconnected), Err(edited @ EmitError::Edited(_))) => {
            anyhow::bail!(
                "{edited}\nnothing was changed; use --force to overwrite, or `recanon merge` to keep the edits"
            )
        }
        (Ok(()), Err(namesake @ EmitError::OtherSource { .. })) => anyhow::bail!(
            "{namesake}\nnothing was changed; use --replace to replace it, or `recanon merge` with --model or --suite to keep both"
        ),
        (Ok(()) | Err(ScanError::Disconnected), emitted) => Ok(emitted?),
        (Err(cause), _) => Err(cause.into()),
    }
}
