//! The terminal: results on standard output; progress, warnings and errors on standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use indicatif::{ProgressBar, ProgressStyle};
use recanon_ir::{Diagnostic, Severity};

use crate::Status;

/// Prints a result and a newline. A closed pipe is no error: its reader has all that it wanted.
pub(crate) fn print(text: impl Display) -> anyhow::Result<()> {
    match writeln!(std::io::stdout().lock(), "{}", harmless(text)) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(anyhow::anyhow!("standard output: {error}"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

pub(crate) fn note(text: impl Display) {
    _ = writeln!(std::io::stderr().lock(), "{}", harmless(text));
}

pub(crate) fn warning(text: impl Display) {
    note(format_args!("warning: {text}"));
}

pub(crate) fn error(text: impl Display) {
    note(format_args!("error: {text}"));
}

/// Shows each diagnostic, and gives the status that they amount to.
pub(crate) fn diagnostics(diagnostics: &[Diagnostic]) -> Status {
    diagnostics.iter().map(rendered).for_each(note);
    if diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error) {
        Status::Findings
    } else {
        Status::Clean
    }
}

/// An error that ends the command, shown as a diagnostic is.
pub(crate) fn fatal(diagnostic: &Diagnostic) -> anyhow::Error {
    anyhow::anyhow!("{}", rendered(diagnostic).trim_start_matches("error: "))
}

fn rendered(diagnostic: &Diagnostic) -> String {
    let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(diagnostic.to_string());
    let snippet = diagnostic.excerpt.as_ref().map(|excerpt| {
        Snippet::source(excerpt.text())
            .line_start(excerpt.line())
            .annotation(AnnotationKind::Primary.span(excerpt.marked()))
    });
    Renderer::plain().render(&[title.elements(snippet)])
}

/// A bar if `total` is known, else a count. It shows on a terminal only, and clears itself when dropped.
pub(crate) fn progress(what: &'static str, total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {pos}/{len} {msg}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {pos} {msg}"),
    };
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(what)
}

/// `1 point`, `2 points`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Names from files must not steer the terminal.
fn harmless(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// `512 B`, `1.5 MB`: powers of ten, as bandwidths are given.
pub(crate) fn bytes(number: u64) -> String {
    let units = ["kB", "MB", "GB", "TB", "PB", "EB"].into_iter().zip(1..);
    let scaled = units.map(|(unit, power)| (unit, number as f64 / 1000_f64.powi(power)));
    match scaled.take_while(|(_, value)| *value >= 0.99995).last() {
        Some((unit, value)) => format!("{value:.1} {unit}"),
        None => format!("{number} B"),
    }
}

/// `12.5 us`, `1.25 ms`.
pub(crate) fn time(microseconds: f64) -> String {
    match microseconds {
        ..1e3 => format!("{microseconds:.1} us"),
        ..1e6 => format!("{:.2} ms", microseconds / 1e3),
        _ => format!("{:.2} s", microseconds / 1e6),
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Rows under a header, in columns. A heading that starts with `>` aligns its column to the right.
pub(crate) fn table<const N: usize>(header: [&str; N], rows: &[[String; N]]) -> String {
    let titles = header.map(|title| title.trim_start_matches('>').to_string());
    let rows = || std::iter::once(&titles).chain(rows);
    let widths: [usize; N] =
        std::array::from_fn(|column| rows().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(header).zip(widths).map(|((cell, title), width)| {
            let padding = " ".repeat(width - cell.chars().count());
            if title.starts_with('>') { padding + cell } else { format!("{cell}{padding}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_string()
    };
    rows().map(line).collect::<Vec<_>>().join("\n")
}
