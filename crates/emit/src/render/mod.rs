//! The text of a pattern's files.

mod constants;
mod excerpt;
mod export;
mod forward;
mod harness;
mod repro;
pub(crate) mod shapes_json;
pub(crate) mod shapes_txt;

pub use constants::with_constants;
pub use excerpt::Excerpt;
pub use export::{ExportOptions, JUDGE_MODULES, Runnable, export, is_same_template, template, timing_script};
pub use forward::forward_text;
pub(crate) use harness::HARNESS;
pub use harness::normal_generator;
pub use repro::region_text;
pub(crate) use repro::repro;
