use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Nothing was lost.
    Warning,
    /// Something was skipped.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Severity::Error { "error" } else { "warning" })
    }
}

/// A problem with one file, which did not stop the run. Diagnostics sort by file, then by line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The file.
    pub path: PathBuf,
    /// The place in the file, if there is one.
    pub excerpt: Option<Excerpt>,
    /// How much it matters.
    pub severity: Severity,
    /// The cause.
    pub message: String,
}

impl Diagnostic {
    /// Something in `path` was skipped.
    pub fn error(path: impl Into<PathBuf>, message: impl fmt::Display) -> Diagnostic {
        Diagnostic {
            path: path.into(),
            excerpt: None,
            severity: Severity::Error,
            message: message.to_string(),
        }
    }

    /// Something in `path` is odd, but was read.
    pub fn warning(path: impl Into<PathBuf>, message: impl fmt::Display) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(path, message) }
    }

    /// The same diagnostic, pointing at `excerpt`.
    #[must_use]
    pub fn at(self, excerpt: Option<Excerpt>) -> Diagnostic {
        Diagnostic { excerpt, ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.excerpt {
            Some(excerpt) => write!(f, "{}:{}: {}", self.path.display(), excerpt.line, self.message),
            None => write!(f, "{}: {}", self.path.display(), self.message),
        }
    }
}

impl std::error::Error for Diagnostic {}

/// A part of one line of source, with the culprit marked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Excerpt {
    line: usize,
    text: Box<str>,
    marked: (usize, usize),
}

impl Excerpt {
    /// Bytes kept on each side of the start of the culprit: a signature can be one line of any length.
    const REACH: usize = 100;

    /// Cuts the line where the bytes `span` of `source` begin.
    pub fn new(source: &str, span: Range<usize>) -> Excerpt {
        let start = source.floor_char_boundary(span.start);
        let line_start = source[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = source[start..].find(['\r', '\n']).map_or(source.len(), |at| start + at);
        let from = source.ceil_char_boundary(start.saturating_sub(Excerpt::REACH)).max(line_start);
        let to = source.floor_char_boundary(start + Excerpt::REACH).min(line_end);
        let end = source.floor_char_boundary(span.end).clamp(start, to);
        let line = 1 + source[..start].matches('\n').count();
        Excerpt { line, text: source[from..to].into(), marked: (start - from, end - from) }
    }

    /// The line's number, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The text of the line, or of its part around the culprit.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The culprit's bytes in [`Excerpt::text`].
    pub fn marked(&self) -> Range<usize> {
        self.marked.0..self.marked.1
    }
}
