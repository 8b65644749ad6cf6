//! What a sweep may use of this machine.

use std::env;
use std::path::PathBuf;

use crate::{Device, Settings};

/// Parts of the names of the options with which Inductor times kernels while it compiles.
const TIMED_WHILE_COMPILING: [&str; 3] = ["max_autotune", "benchmark_", "autotune_at_compile_time"];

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

    /// An option of Inductor's that times kernels outside a worker's turn, if there are other workers to disturb it.
    pub fn disturbed_option<'a>(&self, settings: &'a Settings) -> Option<&'a str> {
        let times_kernels = |name: &&str| TIMED_WHILE_COMPILING.iter().any(|part| name.contains(part));
        let is_crowded = settings.device == Device::Cuda && self.workers.is_none_or(|count| count > 1);
        settings.inductor_config.keys().map(String::as_str).find(times_kernels).filter(|_| is_crowded)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Backend;

    #[test]
    fn tuning_is_disturbed_only_on_a_gpu_with_several_workers() {
        let is_disturbed = |device, workers, option: &str| {
            let mut settings = Settings::new(Backend::Inductor, device);
            settings.inductor_config.insert(option.into(), "True".into());
            Local { workers, ..Local::new("python3".into(), 8) }.disturbed_option(&settings).is_some()
        };
        assert!(is_disturbed(Device::Cuda, None, "max_autotune_gemm"));
        assert!(!is_disturbed(Device::Cuda, Some(1), "max_autotune_gemm"));
        assert!(!is_disturbed(Device::Cpu, None, "max_autotune_gemm"));
        assert!(!is_disturbed(Device::Cuda, None, "split_reductions"));
    }
}
