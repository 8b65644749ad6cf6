//! Launches and times the PTX that a Triton trace recorded, without Python, PyTorch or Triton.
//!
//! ```no_run
//! use recanon_replay::{Options, Plan, Replayer, distinct};
//!
//! let recording = recanon_trace::Recording::read("trace.ndjson".as_ref())?;
//! let mut replayer = Replayer::open(0)?;
//! for (launch, count) in distinct(&recording.launches) {
//!     let plan = Plan::new(recording.compilation_of(launch), launch)?;
//!     let outcome = replayer.replay(&plan, &recording.files[launch.file], &Options::default(), None)?;
//!     println!("{}: {count} x {} us", launch.name, outcome.timing.median_us);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assembly;
mod blob;
mod choose;
mod distinct;
mod error;
mod isolated;
mod memory;
mod parameters;
mod plan;
mod ptx;
mod recipe;
mod replayer;
mod ttir;

pub use assembly::{Assembler, Code, Registers};
pub use choose::{ChoiceError, choose};
pub use distinct::distinct;
pub use error::{ReplayError, Unreplayable};
pub use isolated::{NoWorker, Report, Settings, Supervisor, serve};
pub use plan::Plan;
pub use replayer::{Options, Outcome, Replayer};
