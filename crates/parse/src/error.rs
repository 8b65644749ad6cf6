use std::fmt::Display;
use std::ops::Range;

use recanon_ir::Excerpt;

/// Why a file could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", .excerpt.as_ref().map_or(String::new(), |excerpt| format!("line {}: ", excerpt.line())))]
#[non_exhaustive]
pub struct ParseError {
    /// The cause.
    pub message: String,
    /// The place, if the cause has one.
    pub excerpt: Option<Excerpt>,
}

impl ParseError {
    pub(crate) fn new(message: impl Display) -> ParseError {
        ParseError { message: message.to_string(), excerpt: None }
    }

    pub(crate) fn at(source: &str, span: Range<usize>, message: impl Display) -> ParseError {
        ParseError { message: message.to_string(), excerpt: Some(Excerpt::new(source, span)) }
    }
}

/// Bytes of the slimmed text.
pub(crate) type Span = Range<usize>;

/// An error whose place is still a span of the slimmed text.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub(crate) span: Span,
    pub(crate) message: String,
}

impl Problem {
    pub(crate) fn new(span: &Span, message: impl Display) -> Problem {
        Problem { span: span.clone(), message: message.to_string() }
    }
}

pub(crate) fn too_deep() -> String {
    format!("nested more than {} levels deep", recanon_ir::limits::MAX_NESTING)
}
