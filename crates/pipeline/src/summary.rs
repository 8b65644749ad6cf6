//! What a run that wrote a corpus says about it.

use std::collections::BTreeSet;
use std::path::Path;

use recanon_emit::{PatternReport, Report};
use recanon_ir::Severity;
use serde_json::{Value, json};

use recanon_text::count;

const TOP_PATTERNS: usize = 15;

/// What a job has done to a corpus, or would do.
#[derive(Clone, Copy, Debug)]
pub struct Summary<'a> {
    /// What the job gave.
    pub report: &'a Report,
    /// The corpus, as the user knows it.
    pub corpus: &'a Path,
}

impl Summary<'_> {
    /// The same for every kind of job.
    pub fn to_json(&self) -> Value {
        let Summary { report, corpus } = self;
        let diagnostics = report.diagnostics.iter().map(|diagnostic| {
            json!({
                "severity": diagnostic.severity,
                "file": diagnostic.path.to_string_lossy(),
                "line": diagnostic.excerpt.as_ref().map(|excerpt| excerpt.line()),
                "message": diagnostic.message,
            })
        });
        json!({
            "corpus": corpus.to_string_lossy(),
            "models": report.models,
            "replaced_models": report.replaced_models,
            "dropped_models": report.dropped_models,
            "kept_models": report.kept_models,
            "captures": total(report, |pattern| pattern.captures),
            "patterns": report.patterns.len(),
            "points": total(report, |pattern| pattern.points),
            "skipped": skipped(report),
            "files_written": report.files_written,
            "removed": report.removed,
            "folders": report.patterns,
            "diagnostics": diagnostics.collect::<Vec<_>>(),
        })
    }

    /// The text for [`Job::rebuild`](crate::Job::rebuild).
    pub fn of_rebuild(&self) -> String {
        let Summary { report, corpus } = self;
        let hashes: BTreeSet<_> =
            report.patterns.iter().filter_map(|pattern| pattern.split_from.as_ref()).collect();
        let mut lines = vec![
            format!("Read {} of {}", count(report.captures, "capture"), count(report.models.len(), "model")),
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
        if !report.dropped_models.is_empty() {
            lines.push(format!("  dropped: the models {}", report.dropped_models.join(", ")));
        }
        if !report.kept_models.is_empty() {
            let kept = count(report.kept_models.len(), "other model");
            lines.push(format!("  kept:    {kept} that the corpus had"));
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

    /// The text for [`Job::merge`](crate::Job::merge).
    pub fn of_merge(&self, dry_run: bool) -> String {
        let Summary { report, corpus } = self;
        let changed = report.patterns.iter().filter(|pattern| pattern.changed);
        let line = |pattern: &PatternReport| {
            format!(
                "  {:7} {} (+{})",
                if pattern.new { "new" } else { "changed" },
                pattern.name,
                count(pattern.points_added, "point")
            )
        };
        let mut lines: Vec<String> = changed.filter(|_| dry_run).map(line).collect();
        lines.push(format!(
            "{} {} into {}: {}, {}, {} {}, {} skipped",
            if dry_run { "Would merge" } else { "Merged" },
            count(report.models.len(), "model"),
            corpus.display(),
            count(total(report, |pattern| pattern.new.into()), "new pattern"),
            count(total(report, |pattern| pattern.points_added), "new point"),
            count(report.files_written, "file"),
            if dry_run { "to write" } else { "written" },
            count(skipped(report), "item"),
        ));
        if !report.replaced_models.is_empty() {
            lines.push(format!(
                "Recaptured, so their earlier entries go: {}",
                report.replaced_models.join(", ")
            ));
        }
        let unused = total(report, |pattern| pattern.points_unused);
        lines.extend((unused > 0).then(|| {
            format!("No model uses {} now; `recanon gc` removes such points.", count(unused, "point"))
        }));
        lines.join("\n")
    }

    /// The text for [`Job::gc`](crate::Job::gc).
    pub fn of_gc(&self, dry_run: bool) -> String {
        let report = self.report;
        let trimmed = report.patterns.iter().filter(|pattern| pattern.points_removed > 0);
        let mut lines: Vec<String> = report.removed.iter().map(|name| format!("  {name}")).collect();
        lines.extend(
            trimmed
                .map(|pattern| format!("  {} of {}", count(pattern.points_removed, "point"), pattern.name)),
        );
        let kept = report.patterns.iter().filter(|pattern| pattern.points_unused > 0);
        lines.extend(kept.map(|pattern| {
            format!(
                "  kept {} of {}, for your own files there",
                count(pattern.points_unused, "unused point"),
                pattern.name
            )
        }));
        lines.push(format!(
            "{} {}, and {} of other patterns",
            if dry_run { "Would remove" } else { "Removed" },
            count(report.removed.len(), "pattern"),
            count(total(report, |pattern| pattern.points_removed), "point")
        ));
        lines.join("\n")
    }
}

fn total(report: &Report, of: impl Fn(&PatternReport) -> usize) -> usize {
    report.patterns.iter().map(of).sum()
}

fn skipped(report: &Report) -> usize {
    report.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count()
}
