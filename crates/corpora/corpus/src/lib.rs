//! A corpus in memory, ready to be asked questions: which point a name means ([`choose`]), which ones are to be
//! measured ([`Candidates`]), what a pattern is ([`Description`]), which hold a query ([`find`]), which matter ([`top`])
//! and what has changed ([`diff`]).
//!
//! ```
//! let root = tempfile::tempdir()?;
//! let folder = root.path().join("canonical/pointwise_0123456789ab");
//! std::fs::create_dir_all(&folder)?;
//! std::fs::write(folder.join("repro.py"), "class Repro:\n def forward(self, x):\n  return torch.ops.aten.exp.default(x)")?;
//! std::fs::write(folder.join("shapes.json"), r#"{"points": [{"shape_hash": "00c0ffee", "inputs": [[[8], "f32"]]}]}"#)?;
//!
//! let corpus = recanon_corpus::Corpus::read(root.path(), &Default::default())?;
//! assert_eq!(corpus.patterns[0].points[0].bytes, Some(2 * 8 * 4));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attribution;
mod cache;
mod captures;
mod corpus;
pub mod diff;
mod error;
pub mod find;
mod graphs;
mod guard;
mod lookup;
mod models;
mod pattern;
mod places;
mod select;
mod set;
mod show;
pub mod top;
mod usage;

pub use cache::Cache;
pub use corpus::Corpus;
pub use error::CorpusError;
pub use graphs::{Link, WholeGraph, make_dynamic, models_with_graphs};
pub use guard::{is_own_file, lock_for_reading};
pub use lookup::{Choice, choose, folder_of, root_for};
pub use models::Models;
pub use pattern::{Pattern, Point};
pub use places::Places;
pub use recanon_partition::Standalone;
pub use select::{Candidates, Chosen};
pub use set::read_set;
pub use show::Description;
pub use usage::Usage;
