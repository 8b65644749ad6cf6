use std::ops::Range;

use crate::limits::{MAX_DEPTH, MAX_PARTS};

/// Why a pattern or a rule cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PatternError {
    /// A name that means nothing.
    #[error("there is no {kind} `{name}`{}", .suggestion.as_ref().map_or(String::new(), |near| format!("; did you mean `{near}`?")))]
    Unknown {
        /// What was looked for, such as `operator`.
        kind: &'static str,
        /// The name as given.
        name: String,
        /// A name that exists and is much like it.
        suggestion: Option<String>,
    },
    /// The pattern is over the limits.
    #[error("a pattern may have {MAX_PARTS} parts, nested {MAX_DEPTH} deep")]
    TooLarge,
    /// A replacement that does not say what to build.
    #[error("a replacement holds only constants, lists, the pattern's names, and calls of one operator each")]
    VagueReplacement,
    /// The rules undo each other, or make the graph grow without end.
    #[error("the rules reach no fixed point")]
    NoFixedPoint,
    /// A rule's function used a value that its builder did not give it.
    #[error("a replacement uses a value that is not defined before it")]
    UndefinedValue,
}

impl PatternError {
    pub(crate) fn unknown<'a>(
        kind: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> PatternError {
        let (folded, most_edits) = (name.to_lowercase(), (name.len() / 3).max(1));
        let letters = |word: &str| word.bytes().fold(0_u128, |letters, byte| letters | 1 << (byte % 128));
        // Among equally near names, one with the same letters is the likelier slip.
        let rank = |known: &'a str| {
            (strsim::osa_distance(&folded, &known.to_lowercase()), letters(known) != letters(name), known)
        };
        let ranked =
            known.into_iter().filter(|known| known.len().abs_diff(name.len()) <= most_edits).map(rank);
        let nearest = ranked.min().filter(|(edits, ..)| *edits <= most_edits);
        PatternError::Unknown { kind, name: name.into(), suggestion: nearest.map(|(.., near)| near.into()) }
    }
}

/// What is wrong with a query, a rule or a file of named queries, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct SyntaxError {
    /// The cause.
    pub message: String,
    /// The culprit's bytes in the text. It is empty at the end of the text.
    pub span: Range<usize>,
}

impl SyntaxError {
    pub(crate) fn new(span: Range<usize>, message: impl ToString) -> SyntaxError {
        SyntaxError { message: message.to_string(), span }
    }
}
