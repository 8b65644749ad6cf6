//! Running plans on a GPU.

use std::ffi::CString;
use std::io::Write;
use std::path::Path;

use recanon_gpu::{Engine, Gpu, Kernel, L2, Parameter, Snapshot, Stopwatch, Timing};

use crate::plan::Source;
use crate::{Assembler, Code, Plan, ReplayError, blob};

/// How to replay.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// For the tensors that have no blob.
    pub seed: u64,
    /// What the cache holds when a timed run starts.
    pub l2: L2,
}

/// A launch that ran.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// How long one run takes.
    pub timing: Timing,
    /// The release of the `ptxas` that assembled the kernel; none if the driver did.
    pub ptxas: Option<(u32, u32)>,
    /// The arguments that got their saved values.
    pub from_blobs: Vec<String>,
    /// Those whose blobs were not found, and that were drawn instead.
    pub missing_blobs: Vec<String>,
}

/// A GPU, and the memory that launches take turns in. See [`Gpu`] for what a faulty kernel does to the process.
#[derive(Debug)]
pub struct Replayer {
    assembler: Assembler,
    engine: Engine,
    /// That of the last launch.
    stopwatch: Option<Stopwatch>,
    gpu: Gpu,
}

impl Replayer {
    /// Opens the GPU with this ordinal.
    pub fn open(ordinal: u32) -> Result<Replayer, ReplayError> {
        let gpu = Gpu::open(ordinal)?;
        let assembler = Assembler::find(Gpu::driver_release().unwrap_or_default());
        Ok(Replayer { assembler, engine: Engine::cuda_for_little(ordinal)?, stopwatch: None, gpu })
    }

    /// The GPU.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Times the launch. Blobs are looked for beside the file `trace`. With `out`, every tensor as one run leaves it
    /// is written there as safetensors, under its argument's name.
    pub fn replay(
        &mut self,
        plan: &Plan,
        trace: &Path,
        options: &Options,
        out: Option<&mut dyn Write>,
    ) -> Result<Outcome, ReplayError> {
        let (kernel, ptxas) = self.load(plan)?;
        let tensors = self.engine.generate(&plan.inputs, options.seed)?;
        let (mut from_blobs, mut missing_blobs) = (Vec::new(), Vec::new());
        for (position, (name, tensor)) in plan.tensors.iter().enumerate() {
            let Some(recorded) = &tensor.blob else { continue };
            let Some(path) = recorded.locate(trace) else {
                missing_blobs.push(name.clone());
                continue;
            };
            let saved = blob::read(&path, &recorded.hash, tensor)
                .map_err(|cause| ReplayError::Blob { path, cause })?;
            self.gpu.write(&tensors, position, &saved.view, &saved.storage)?;
            from_blobs.push(name.clone());
        }

        let parameter = |source: &Source| match *source {
            Source::Scalar(bits) => Ok(bits),
            Source::Tensor(position) => tensors.address(position).map(Parameter::B64),
        };
        let parameters: Vec<_> = plan.sources.iter().map(parameter).collect::<Result<_, _>>()?;
        let calls = [kernel.call(plan.grid, plan.block, &parameters)];
        // What is saved must not depend on the reading of the TTIR.
        let restored = if out.is_some() { (0..plan.inputs.specs().len()).collect() } else { plan.restored() };
        let stopwatch = match &mut self.stopwatch {
            Some(stopwatch) if stopwatch.l2() == options.l2 => stopwatch,
            other => other.insert(Stopwatch::new(&self.gpu, options.l2)?),
        };
        let timing = stopwatch.time(&self.gpu, &calls, &Snapshot::take(&self.gpu, &tensors, &restored)?)?;
        if let Some(out) = out {
            self.gpu.run(&calls)?;
            let name = |position: usize| match plan.tensors.get(position) {
                Some((name, _)) => name.clone(),
                None => format!("scratch.{}", position - plan.tensors.len()),
            };
            tensors.write_named_safetensors(name, out)?;
        }
        Ok(Outcome { timing, ptxas, from_blobs, missing_blobs })
    }

    #[expect(unsafe_code, reason = "the driver trusts the headers of a CUBIN")]
    fn load(&self, plan: &Plan) -> Result<(Kernel, Option<(u32, u32)>), ReplayError> {
        Ok(match self.assembler.assemble(plan, self.gpu.capability())? {
            Code::Ptx(tuning) => (self.gpu.load_tuned(plan.ptx, tuning, plan.name, plan.shared_bytes)?, None),
            Code::Cubin { image, release } => {
                let name = CString::new(plan.name).unwrap_or_default();
                // SAFETY: the image is all that a `ptxas` of this machine wrote, and that ended well.
                let kernel = unsafe { self.gpu.load_cubin(&image, &name) }?;
                (kernel.with_shared_bytes(plan.shared_bytes)?, Some(release))
            }
        })
    }
}
