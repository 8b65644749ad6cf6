//! The four stages joined: building a corpus, merging into one, and collecting its garbage are each a [`Job`].
//!
//! ```
//! use recanon_pipeline::{Job, Rebuild, Summary};
//!
//! let root = tempfile::tempdir()?;
//! let (captures, corpus) = (root.path().join("captures"), root.path().join("repros"));
//! std::fs::create_dir_all(captures.join("mlp"))?;
//! std::fs::write(
//!     captures.join("mlp/region_000.py"),
//!     "class Repro:\n def forward(self, x):\n  return torch.ops.aten.exp.default(x)\ndef make_inputs():\n return [torch.randn(8)]",
//! )?;
//! let job = Job::rebuild(recanon_scan::Scan::of(&captures), &corpus, &Rebuild::default(), || {})?;
//! let report = job.run(None)?;
//! assert!(Summary { report: &report, corpus: &corpus }.of_rebuild().starts_with("Read 1 capture of 1 model"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod job;
mod stages;
mod summary;

pub use error::PipelineError;
pub use job::{Job, Merge, Rebuild};
pub use summary::Summary;
