//! The results of a sweep, by `recanon bench` or by the public benchmark runner. It measures nothing.
//!
//! A [`Sweep`] is what one file holds. A [`Run`] adds to one and saves it as it goes, and [`Run::merge`] joins several.
//! Every problem is a [`Diagnostic`](recanon_ir::Diagnostic) that names its file.
//!
//! ```
//! use recanon_sweep::{Measurement, Outcome, Place, Run, Setup, Sweep};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("sweep.json");
//! let place = Place::new("sum_0123/repro.py", "bert", "a1");
//! let mut sweep = Sweep::new(Setup::default());
//! sweep.select(vec![place.clone()], None);
//!
//! let mut run = Run::begin(&path, sweep, false)?;
//! run.record(&[&place], &Outcome::Measured(Measurement { compiled_us: 7.5, ..Measurement::default() }));
//! run.save()?;
//! assert!(run.finish()?.sweep.is_complete());
//! assert_eq!(Sweep::read(&path)?.timings().next().unwrap().1.compiled_us, 7.5);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod conditions;
mod entry;
mod file;
mod journal;
mod merge;
mod oracles;
mod outcome;
mod pair;
mod privacy;
mod read;
mod run;
mod selections;
mod setup;
mod split;
mod step;
mod summary;
mod sweep;
mod values;
mod write;

pub use entry::{Entry, Miss, Status, Timing};
pub use outcome::{Failure, Measurement, Outcome, Place};
pub use pair::{Code, Difference, Numerics, Pair, Shift};
pub use run::{Finished, Run};
pub use selections::Shard;
pub use setup::{Machine, Setup};
pub use split::{Part, PartKind, Share, Split};
pub use step::Step;
pub use summary::Summary;
pub use sweep::{Counts, Sweep};
