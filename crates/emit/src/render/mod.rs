//! The text of a pattern's files.

mod constants;
mod export;
mod forward;
mod repro;
pub(crate) mod shapes_json;
pub(crate) mod shapes_txt;

pub use constants::with_constants;
pub use export::{ExportOptions, JUDGE_MODULES, Runnable, export, is_same_template, template};
pub use forward::forward_text;
pub use repro::region_text;
pub(crate) use repro::repro;

pub(crate) const HARNESS: &str = include_str!("repro_harness.py");
