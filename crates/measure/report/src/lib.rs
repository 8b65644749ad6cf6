//! Compares sweeps ([`Comparison`]), rolls them up by model, and shows them on one [`Page`]. It measures nothing.
//!
//! ```
//! use recanon_report::{Change, Comparison};
//!
//! let folder = tempfile::tempdir()?;
//! let sweep = |time: f64| {
//!     let path = folder.path().join("sweep.json");
//!     std::fs::write(&path, format!(r#"{{"sum_0123/repro.py": {{"default": {{"compiled_us": {time}}}}}}}"#))?;
//!     Ok::<_, Box<dyn std::error::Error>>(recanon_sweep::Sweep::read(&path)?)
//! };
//! let (base, head) = (sweep(20.0)?, sweep(25.0)?);
//! let comparison = Comparison::of(&base, &head, None);
//! assert_eq!((comparison.points[0].change, comparison.points[0].ratio), (Change::Slower, Some(1.25)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compare;
mod dashboard;
mod outcomes;
mod page;
mod privacy;

pub use compare::{
    Basis, Change, CodeChange, Comparison, Group, MODEL_COVERAGE, Markup, ModelChange, PointChange,
};
pub use outcomes::{Outcome, Time};
pub use page::{Explanations, Page, PageError};
pub use privacy::{learn_names, scrubber_for, shortest_name};
