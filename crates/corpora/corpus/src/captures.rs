//! Captures as the corpus that would be built from them, without writing it.

use std::path::Path;
use std::thread;

use crossbeam_channel::bounded;
use rayon::prelude::*;
use recanon_ir::Types;
use recanon_ir::stage::{self, Message, Notice};
use recanon_scan::{Bindings, Scan};

use crate::pattern::{Listing, label};
use crate::{Corpus, CorpusError, Pattern, Point, Usage};

/// Messages that may wait between two stages.
const CAPACITY: usize = 512;

impl Corpus {
    /// Scans, parses and groups the captures at `path`. Call it from outside the rayon pool, since it waits for
    /// stages that use the pool.
    pub fn of_captures(path: &Path, bindings: &Bindings) -> Result<Corpus, CorpusError> {
        let mut scan = Scan::of(path);
        scan.bindings.clone_from(bindings);
        let (sources, to_parse) = bounded(CAPACITY);
        let (programs, to_group) = bounded(CAPACITY);
        let (grouped, results) = crossbeam_channel::unbounded();
        thread::scope(|scope| {
            scope.spawn(|| recanon_parse::run(to_parse, programs));
            scope.spawn(|| recanon_group::run(Default::default(), to_group, grouped));
            recanon_scan::run(&scan, sources)
        })?;

        let (mut patterns, mut diagnostics) = (Vec::new(), Vec::new());
        for message in results {
            match message {
                Message::Item(pattern) => patterns.push(pattern),
                Message::Notice(Notice::Diagnostic(diagnostic)) => diagnostics.push(diagnostic),
                _ => {}
            }
        }
        diagnostics.sort();
        Ok(Corpus { patterns: patterns.into_par_iter().filter_map(convert).collect(), diagnostics })
    }
}

fn convert(pattern: stage::Pattern) -> Option<Pattern> {
    let graph = pattern.graph?;
    let points = pattern.points.into_iter().enumerate().map(|(position, point)| {
        let usages = Usage::of_records(&point.records);
        Point {
            label: label(usages.first().map(|usage| usage.model.as_str()), &point.id),
            id: point.id,
            usages,
            bytes: Types::infer(&graph, &point.inputs).bytes_moved(&graph),
            inputs: point.inputs,
            listing: Listing { has_id: true, has_models: true, has_label: false, is_first: position == 0 },
        }
    });
    let points = points.collect();
    Some(Pattern { name: pattern.name, pattern_hash: Some(pattern.pattern_hash), graph, points })
}
