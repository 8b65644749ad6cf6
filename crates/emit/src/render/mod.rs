//! The text of a pattern's files.

mod repro;
pub(crate) mod shapes_json;
pub(crate) mod shapes_txt;

pub(crate) use repro::repro;

pub(crate) const HARNESS: &str = include_str!("repro_harness.py");
