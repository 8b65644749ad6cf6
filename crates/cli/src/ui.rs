//! The terminal: results on standard output; progress, warnings and errors on standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::Path;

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

/// Prints a result in the form that `--json` chooses.
pub(crate) fn result(value: &(impl Display + serde::Serialize), as_json: bool) -> anyhow::Result<()> {
    if as_json { print_json(value) } else { print(value) }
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

pub(crate) fn kept(path: &Path, backup: &Path) {
    note(format_args!("The earlier {} is kept as {}.", path.display(), backup.display()));
}

pub(crate) fn waiting(corpus: &Path) {
    note(format_args!("waiting for another recanon to finish with {}", corpus.display()));
}

/// Shows each diagnostic, and gives the status that they amount to.
pub(crate) fn diagnostics(diagnostics: &[Diagnostic]) -> Status {
    diagnostics.iter().map(rendered).for_each(note);
    Status::clean_if(diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error))
}

/// An error that ends the command, shown as a diagnostic is.
pub(crate) fn fatal(diagnostic: Diagnostic) -> anyhow::Error {
    anyhow::anyhow!("{}", rendered(&diagnostic).trim_start_matches("error: "))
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

/// Names from files must not steer the terminal.
fn harmless(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
