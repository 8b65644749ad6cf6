//! The flags of the commands that start workers.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use recanon_bench::{Backend, Device, Local, Settings};

use crate::flags;

#[derive(clap::Args)]
pub(crate) struct Workers {
    /// The GPUs to use, such as 0,1 [default: 0]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub(crate) gpus: Vec<u32>,
    /// Worker processes for each device [default: one for each core, as far as memory allows]
    #[arg(long = "workers", value_name = "N")]
    count: Option<NonZeroUsize>,
    /// The interpreter that has PyTorch [default: $RECANON_PYTHON, the one installed with recanon, or python3]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
    /// How long a point may take to compile, to run first, to be timed, or for one of the judge's trials
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = flags::seconds)]
    timeout: Duration,
}

impl Workers {
    pub(crate) fn settings(&self, backend: Backend, device: Option<flags::Device>) -> Result<Settings> {
        let device = match flags::device(device, &self.gpus)? {
            flags::Device::Cuda => Device::Cuda,
            flags::Device::Cpu => Device::Cpu,
        };
        let mut settings = Settings::new(backend, device);
        settings.timeout = self.timeout;
        Ok(settings)
    }

    pub(crate) fn local(&self) -> Local {
        let python = self.python.clone().unwrap_or_else(recanon_bench::default_python);
        let mut local = Local::new(python, rayon::current_num_threads());
        local.workers = self.count.map(NonZeroUsize::get);
        if !self.gpus.is_empty() {
            local.gpus.clone_from(&self.gpus);
        }
        local
    }
}
