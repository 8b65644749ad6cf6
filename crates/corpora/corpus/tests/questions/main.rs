//! What a stored corpus answers.

mod diff;
mod lookup;
