//! Says why Inductor's program for a point takes longer than a copy of its bytes.
//!
//! [`explain`] measures points kernel by kernel and names their [`Cause`]s. A [`Ranking`] adds those up over many points.

mod causes;
mod explanation;
mod kernel;
mod ladder;
mod markdown;
mod measure;
mod ptx;
mod ranking;
mod text;

pub use causes::{Cause, Finding};
pub use explanation::{Explanation, Program};
pub use kernel::Kernel;
pub use ladder::Rung;
pub use measure::{Explained, explain};
pub use ranking::Ranking;
