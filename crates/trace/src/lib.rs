//! Reads, joins and maps the Triton traces that tritonparse records.

mod argument;
mod error;
mod event;
mod log;
mod recording;

pub use argument::{Argument, Blob, TensorArgument};
pub use error::TraceError;
pub use event::{Compilation, Launch};
pub use recording::Recording;
