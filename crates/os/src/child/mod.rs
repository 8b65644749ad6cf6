//! Other processes, and the signals that end them.

mod ending;
mod foreground;
mod limit;
mod signals;
mod supervised;

pub use ending::{Ending, Exit};
pub use foreground::run_in_foreground;
pub use limit::Limit;
pub use signals::{catch_endings, lines_from_parent};
pub use supervised::{Child, Group};
