//! Generates the inputs of the points that shapes files list, on several devices at once. It reads no program that it
//! does not have to.
//!
//! ```
//! use recanon_inputs::{Point, generate};
//!
//! let folder = tempfile::tempdir()?;
//! let shapes = folder.path().join("shapes.json");
//! std::fs::write(&shapes, r#"{"points": [{"shape_hash": "00c0ffee", "inputs": [[[8], "f32"]]}]}"#)?;
//!
//! let folders = recanon_scan::read_points(&shapes, &Default::default())?;
//! let inputs = Point::named("00c", &folders)?[0].inputs()?;
//! assert_eq!(generate(&mut [recanon_gpu::Engine::cpu()], &[&inputs], 0)?.bytes, 8 * 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod points;
mod share;

pub use points::{Point, PointError};
pub use share::{Totals, generate};
