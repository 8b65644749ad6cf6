//! The points that matter most, weighted by how often models run them.

mod ranking;
mod set;
mod text;
mod timings;

pub use ranking::{Measure, Ranking, Row, rank};
pub use timings::Timings;
