//! Where programs run.

use std::num::NonZeroUsize;

use recanon_gpu::{Engine, Gpu};
use recanon_native::{Options, Target};

use crate::{Build, Error, Loaded};

/// The CPU, or one GPU.
#[derive(Debug)]
pub struct Device {
    engine: Engine,
    pub(crate) gpu: Option<Gpu>,
}

impl Device {
    /// All of the host's cores.
    pub fn cpu() -> Device {
        // Only shared memory may be written from outside the engine, as a mutated input is.
        Device { engine: Engine::shared_cpu(), gpu: None }
    }

    /// The GPU with this ordinal.
    ///
    /// # Errors
    /// As [`Engine::cuda`].
    pub fn cuda(ordinal: u32) -> Result<Device, Error> {
        Ok(Device { gpu: Some(Gpu::open(ordinal)?), engine: Engine::cuda(ordinal)? })
    }

    /// The GPU's product name, or `CPU`.
    pub fn name(&self) -> &str {
        self.engine.device_name()
    }

    /// For [`Compiler::cuda`](crate::Compiler::cuda), such as `sm_90`; none for the CPU.
    pub fn architecture(&self) -> Option<String> {
        self.gpu.as_ref().map(architecture_of)
    }

    /// Those that suit it, with sizes as arguments.
    pub fn options(&self) -> Options {
        options_for(self.gpu.as_ref())
    }

    /// Generates the build's inputs from `seed`, which its random operators get too, and loads its kernels.
    ///
    /// # Errors
    /// If the build is for another device, memory is short, or the device fails.
    pub fn load<'a>(&'a mut self, build: &'a Build, seed: u64) -> Result<Loaded<'a>, Error> {
        if (build.target == Target::Cuda) != self.gpu.is_some() {
            return Err(Error::Load(format!("it was not compiled for the {}", self.name())));
        }
        let budget = self.engine.memory_budget();
        let tensors = self.engine.generate(&build.inputs, seed)?;
        Loaded::new(self.gpu.as_ref(), build, tensors, budget, seed)
    }

    /// Gives back the memory that inputs were generated in.
    pub fn release(&mut self) {
        self.engine.release();
    }
}

pub(crate) fn architecture_of(gpu: &Gpu) -> String {
    let (major, minor) = gpu.capability();
    format!("sm_{major}{minor}")
}

pub(crate) fn options_for(gpu: Option<&Gpu>) -> Options {
    let mut options = gpu.map_or(Options::new(Target::Cpu), |it| {
        Options::new(Target::Cuda).for_architecture(&architecture_of(it))
    });
    options.processors = gpu.map_or_else(open_mp_threads, Gpu::multiprocessors);
    options
}

fn open_mp_threads() -> u32 {
    let asked = std::env::var("OMP_NUM_THREADS").ok().and_then(|text| text.trim().parse().ok());
    asked.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get) as u32
}
