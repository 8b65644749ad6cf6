//! Two compilers on the same points: first their code, then, in turns, their times.

mod corner;
mod difference;
mod queue;
mod race;
mod schedule;
mod terms;

pub use terms::{Bout, Contest, Entrant, Facts, Race, SIDES, Score, Stamps, Survey, Task, Written};
