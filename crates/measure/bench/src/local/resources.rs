//! What a sweep may use of this machine.

use std::env;
use std::path::PathBuf;

/// The part of this machine that a sweep may use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Local {
    /// An interpreter that has PyTorch.
    pub python: PathBuf,
    /// The `recanon` command, for [`Backend::Native`](crate::Backend::Native). By default the running program.
    pub binary: PathBuf,
    /// The cores for compiling.
    pub cores: usize,
    /// By ordinal. Unused on the CPU.
    pub gpus: Vec<u32>,
    /// For each device. By default one for each core, as far as memory allows.
    pub workers: Option<usize>,
}

impl Local {
    /// On GPU 0, if the device is a GPU.
    pub fn new(python: PathBuf, cores: usize) -> Local {
        let binary = std::env::current_exe().unwrap_or_else(|_| "recanon".into());
        Local { python, binary, cores, gpus: vec![0], workers: None }
    }
}

/// `$RECANON_PYTHON`, or the interpreter of the environment that this program is installed in, or `python3`.
pub fn default_python() -> PathBuf {
    let named = env::var_os("RECANON_PYTHON").filter(|it| !it.is_empty()).map(PathBuf::from);
    let installed = || {
        let folder = env::current_exe().ok()?.parent()?.to_path_buf();
        let is_environment = ["../pyvenv.cfg", "../conda-meta"].iter().any(|it| folder.join(it).exists());
        Some(folder.join("python")).filter(|python| is_environment && python.exists())
    };
    named.or_else(installed).unwrap_or("python3".into())
}
