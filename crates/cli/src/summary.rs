//! What a run that wrote a corpus says about it.

use std::collections::BTreeSet;
use std::path::Path;

use recanon_emit::{PatternReport, Report};
use recanon_ir::Severity;
use serde_json::json;

use crate::ui::{self, count};

const TOP_PATTERNS: usize = 15;

pub(crate) fn total(report: &Report, of: impl Fn(&PatternReport) -> usize) -> usize {
    report.patterns.iter().map(of).sum()
}

fn skipped(report: &Report) -> usize {
    report.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count()
}

pub(crate) fn print_json(report: &Report, corpus: &Path) -> anyhow::Result<()> {
    let diagnostics = report.diagnostics.iter().map(|diagnostic| {
        json!({
            "severity": if diagnostic.severity == Severity::Error { "error" } else { "warning" },
            "file": diagnostic.path.to_string_lossy(),
            "line": diagnostic.excerpt.as_ref().map(|excerpt| excerpt.line()),
            "message": diagnostic.message,
        })
    });
    ui::print_json(&json!({
        "corpus": corpus.to_string_lossy(),
        "models": report.models,
        "captures": total(report, |pattern| pattern.captures),
        "patterns": report.patterns.len(),
        "points": total(report, |pattern| pattern.points),
        "skipped": skipped(report),
        "files_written": report.files_written,
        "removed": report.removed,
        "folders": report.patterns,
        "diagnostics": diagnostics.collect::<Vec<_>>(),
    }))
}

/// The summary of a corpus built anew.
pub(crate) fn of_corpus(report: &Report, corpus: &Path) -> String {
    let hashes: BTreeSet<_> =
        report.patterns.iter().filter_map(|pattern| pattern.split_from.as_ref()).collect();
    let mut lines = vec![
        format!(
            "Read {} of {}",
            count(total(report, |pattern| pattern.captures), "capture"),
            count(report.models.len(), "model")
        ),
        format!(
            "Wrote {} with {} to {}",
            count(report.patterns.len(), "pattern"),
            count(total(report, |pattern| pattern.points), "point"),
            corpus.display()
        ),
        format!(
            "  split:   {} with more than one program, into {}",
            count(hashes.len(), "recorded group"),
            count(total(report, |pattern| pattern.split_from.is_some().into()), "folder")
        ),
        format!(
            "  lifted:  {} differing between points, in {}",
            count(total(report, |pattern| pattern.lifted), "constant"),
            count(total(report, |pattern| (pattern.lifted > 0).into()), "pattern")
        ),
        format!("  skipped: {}", count(skipped(report), "item")),
    ];
    if !report.removed.is_empty() {
        lines.push(format!("  removed: {} no longer needed", count(report.removed.len(), "folder")));
    }
    let mut top: Vec<_> = report.patterns.iter().collect();
    top.sort_by_key(|pattern| std::cmp::Reverse((pattern.models, pattern.captures)));
    lines.extend((!top.is_empty()).then(|| "\nTop patterns by model coverage:".into()));
    let line = |pattern: &&PatternReport| {
        format!("  {:50}  {:2} models, {:2} shapes", pattern.name, pattern.models, pattern.points)
    };
    lines.extend(top.iter().take(TOP_PATTERNS).map(line));
    lines.join("\n")
}
