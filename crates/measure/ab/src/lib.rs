//! What a change to Inductor did. An [`Experiment`] has a base and a head write the code of some points, has them
//! [race](recanon_bench::Contest) where it differs, and leaves two sweeps in a [`Folder`]. A [`History`] gives the
//! sides for each commit of a checkout.
//!
//! ```
//! let change = recanon_ab::Diff::of("tmp0 = sqrt(x)\ntmp1 = 1 / tmp0\nstore(tmp1)\n", "tmp0 = rsqrt(x)\nstore(tmp0)\n");
//! assert_eq!(change.marks, ["+rsqrt", "-sqrt"]);
//! ```

mod diff;
mod error;
mod experiment;
mod folder;
mod history;
mod lines;
mod progress;
mod store;
mod tally;
mod weights;

pub use diff::Diff;
pub use error::Error;
pub use experiment::{Experiment, Stage};
pub use folder::{Folder, Results};
pub use history::{Commit, History};
