//! Finds a recorded Triton launch, and writes a Python script that repeats it.
//!
//! Nothing that a trace holds is run here: Python source is only read.

mod arguments;
mod bindings;
mod blob;
mod call;
mod dependencies;
mod error;
mod files;
mod filter;
mod function;
mod globals;
mod inert;
mod kernel;
mod listing;
mod module;
mod options;
mod paths;
mod python;
mod script;
mod select;
mod template;
mod tensor;

pub use error::ReproduceError;
pub use files::{Written, reproduce};
pub use filter::Filter;
pub use kernel::{KernelImport, KernelOrigin};
pub use listing::{KernelList, LaunchList};
pub use options::Options;
pub use select::{Selection, launches_of};
pub use template::Template;
