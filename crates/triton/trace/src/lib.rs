//! Reads, joins and maps the Triton traces that tritonparse records.

mod analysis;
mod argument;
mod autotuning;
mod error;
mod event;
mod json;
mod locations;
mod log;
mod mapping;
mod numbers;
mod parse;
mod ptx_options;
mod recording;
mod stage;
mod summary;
mod variant;

pub use argument::{Argument, Blob, TensorArgument};
pub use error::TraceError;
pub use event::{Compilation, Launch};
pub use mapping::source_mappings;
pub use parse::{ParseOptions, ParseReport, ParsedFile, Ranks, parse};
pub use ptx_options::{PtxOption, UnknownPtxOption};
pub use recording::Recording;
pub use variant::Variant;
