//! What it means to fail in the same way.

use std::fmt;

use super::runner::{Ending, Outcome};

/// The words of an error message that tell its kind. Later ones tend to name values, which change.
const MESSAGE_WORDS: usize = 3;

/// Two tries fail in the same way if these are equal.
#[derive(Debug, PartialEq)]
pub(super) enum Failure {
    /// The output holds the text that the user gave.
    Matching { text: String, hangs: bool },
    /// How the command ended, and the Python exception that it died of, if any.
    Like { ending: Ending, exception: Option<String> },
}

impl Failure {
    pub(super) fn of(outcome: &Outcome, text: Option<&str>) -> Option<Failure> {
        match (outcome.ending, text) {
            (Ending::Status(0), _) => None,
            (ending, Some(text)) => (outcome.output.contains(text))
                .then(|| Failure::Matching { text: text.into(), hangs: ending == Ending::TimedOut }),
            (ending, None) => Some(Failure::Like { ending, exception: exception(&outcome.output) }),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Matching { text, hangs } => {
                write!(f, "{} with `{text}`", if *hangs { "hangs" } else { "fails" })
            }
            Failure::Like { ending, exception: None } => ending.fmt(f),
            Failure::Like { ending, exception: Some(exception) } => write!(f, "{ending} after `{exception}`"),
        }
    }
}

/// The type of the last traceback's exception, and the first plain words of its message.
fn exception(output: &str) -> Option<String> {
    let (_, traceback) = output.rsplit_once("Traceback (most recent call last):")?;
    let line = traceback.lines().find(|line| line.starts_with(|c: char| !c.is_whitespace()))?;
    let mut words = line.split_whitespace();
    let kind = words.next()?;
    let is_plain = |word: &&str| {
        word.trim_end_matches([':', ',', '.', '!']).chars().all(|c| c.is_alphabetic() || c == '-')
    };
    Some([kind].into_iter().chain(words.filter(is_plain).take(MESSAGE_WORDS)).collect::<Vec<_>>().join(" "))
}
