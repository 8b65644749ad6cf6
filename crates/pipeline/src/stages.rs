//! scan, parse, group and emit, each on a thread of its own and joined by bounded channels.

use std::thread;

use crossbeam_channel::bounded;
use recanon_emit::{Report, Writer};
use recanon_ir::stage::Message;
use recanon_scan::{Scan, ScanError};

use crate::PipelineError;

/// Messages that may wait between two stages.
const CAPACITY: usize = 512;

pub(crate) fn run(
    scan: &Scan,
    grouping: recanon_group::Options,
    writer: Writer,
    advance: Option<&(dyn Fn() + Sync)>,
) -> Result<Report, PipelineError> {
    let (sources, to_parse) = bounded(CAPACITY);
    let (mut programs, to_group) = bounded(CAPACITY);
    let (patterns, to_emit) = bounded(CAPACITY);
    let (scanned, emitted) = thread::scope(|scope| {
        if let Some(advance) = advance {
            let (tapped, to_count) = bounded(CAPACITY);
            let onward = std::mem::replace(&mut programs, tapped);
            scope.spawn(move || {
                to_count.into_iter().all(|message| {
                    if matches!(message, Message::Item(_)) {
                        advance();
                    }
                    onward.send(message).is_ok()
                })
            });
        }
        let scanning = scope.spawn(|| recanon_scan::run(scan, sources));
        scope.spawn(|| recanon_parse::run(to_parse, programs));
        scope.spawn(|| recanon_group::run(grouping, to_group, patterns));
        let emitted = writer.run(to_emit);
        (scanning.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), emitted)
    });
    match scanned {
        // The stage that stopped first has the cause.
        Ok(()) | Err(ScanError::Disconnected) => Ok(emitted?),
        Err(cause) => Err(cause.into()),
    }
}
