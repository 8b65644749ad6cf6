//! What has changed between two corpora. Programs and points are compared by content, so names, grouping and
//! the choice of which constants are parameters make no difference.

mod both;
mod pairing;
mod points;
mod programs;
mod side;
mod text;

pub use both::{Both, Change, Surplus};
pub use points::{PointChange, PointState};
pub use programs::{Diff, PatternChange, PatternState, compare};
pub use side::Totals;
