//! The choices that shape a script.

use std::path::PathBuf;

use crate::{KernelImport, Template};

/// How to write a script.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The script goes into a folder below this one, named after the kernel.
    pub out_dir: PathBuf,
    /// The time, for file names.
    pub timestamp: String,
    /// The frame of the script.
    pub template: Template,
    /// Where the script takes its kernel from.
    pub kernel_import: KernelImport,
    /// Whether the recorded events go into the script, and not beside it.
    pub embed_context: bool,
}
