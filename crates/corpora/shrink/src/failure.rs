//! What it means to fail in the same way.

use std::fmt;

use recanon_os::Ending;

use crate::Outcome;

/// The words of an error message that tell its kind. Later ones tend to name values, which change.
const MESSAGE_WORDS: usize = 3;

/// Two tries fail in the same way if these are equal. It displays as what the command does.
#[derive(Debug, PartialEq)]
pub struct Failure(String);

impl Failure {
    /// With `text`, the failure is that the output holds it. Otherwise it is how the command ended, and the Python
    /// exception that it died of, if any.
    pub fn of(outcome: &Outcome, text: Option<&str>) -> Option<Failure> {
        let Outcome { ending, output } = outcome;
        let verb = if *ending == Ending::TimedOut { "hangs" } else { "fails" };
        let description = match (ending, text) {
            (Ending::Exited(exit), _) if exit.is_success() => return None,
            (_, Some(text)) => output.contains(text).then(|| format!("{verb} with `{text}`"))?,
            (_, None) => exception(output).map_or(ending.to_string(), |it| format!("{ending} after `{it}`")),
        };
        Some(Failure(description))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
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
