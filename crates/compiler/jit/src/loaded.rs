//! A build on a device, with its inputs and buffers.

use std::io::Write;
use std::time::{Duration, Instant};

use recanon_gpu::timing::METHOD;
use recanon_gpu::{Gpu, Resources, Tensors};
use recanon_ir::TensorSpec;
use recanon_native::{Buffer, Fault, Launch, Output, Program};

use crate::kernels::{Calls, Kernels};
use crate::memory::Memory;
use crate::saved::Saved;
use crate::winners::Choice;
use crate::{Build, Error};

const FAULT_BYTES: u64 = 4;

/// A [`Build`] that can be run, from [`Device::load`](crate::Device::load). Inputs that [`Loaded::run`] changes
/// stay changed, while a [`Timer`](crate::Timer) leaves them as it finds them.
#[derive(Debug)]
pub struct Loaded<'a> {
    pub(crate) build: &'a Build,
    pub(crate) chosen: Choice<'a>,
    tensors: Tensors<'a>,
    kernels: Kernels<'a>,
    /// By position among a program's buffers, and large enough for any of the programs.
    fresh: Vec<Memory>,
    fault: Memory,
    /// Of each program's buffers.
    addresses: Vec<Vec<u64>>,
    seed: u64,
    loading: Duration,
}

/// A tensor that a run gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ResultTensor<'a> {
    /// `out<i>` by position among the graph's outputs, or `arg<i>` for an input that is changed.
    pub name: String,
    /// Its dtype and shape, and where its elements lie.
    pub layout: &'a TensorSpec,
    storage: Storage,
}

#[derive(Clone, Copy, Debug)]
enum Storage {
    Input(usize),
    Fresh(usize),
}

impl<'a> Loaded<'a> {
    /// `budget` is for the inputs and the buffers together.
    pub(crate) fn new(
        gpu: Option<&'a Gpu>,
        build: &'a Build,
        tensors: Tensors<'a>,
        budget: u64,
        seed: u64,
    ) -> Result<Loaded<'a>, Error> {
        let sizes = fresh_sizes(build.programs());
        let needed = sizes.iter().fold(tensors.bytes(), |sum, &bytes| sum.saturating_add(bytes));
        if needed > budget {
            return Err(Error::TooLarge { needed, available: budget });
        }
        let mut fresh =
            sizes.into_iter().map(|bytes| Memory::new(gpu, bytes)).collect::<Result<Vec<_>, _>>()?;
        let mut fault = Memory::new(gpu, FAULT_BYTES)?;
        let addresses = addresses(build, &tensors, &mut fresh, &mut fault)?;

        let started = Instant::now();
        let kernels = Kernels::load(gpu, build)?;
        let loading = started.elapsed();
        Ok(Loaded {
            build,
            chosen: Choice::whole(build.programs(), 0),
            tensors,
            kernels,
            fresh,
            fault,
            addresses,
            seed,
            loading,
        })
    }

    /// The one that runs: the build's first, until [`Timer::search`](crate::Timer::search) finds a better.
    pub fn program(&self) -> &'a Program {
        &self.build.programs()[self.chosen.program]
    }

    /// Those that run. After a search, some may be of other programs of its family.
    pub fn launches(&self) -> &[&'a Launch] {
        &self.chosen.launches
    }

    /// What one of [`Loaded::launches`] takes of a multiprocessor, on a GPU.
    ///
    /// # Errors
    /// If the device fails.
    pub fn resources(&self, launch: &Launch) -> Result<Option<Resources>, Error> {
        let Kernels::Gpu(_, kernels) = &self.kernels else { return Ok(None) };
        Ok(Some(kernels[self.build.binary(launch).id.as_str()].resources()?))
    }

    /// How long loading the kernels took, without making the inputs.
    pub fn loading_time(&self) -> Duration {
        self.loading
    }

    /// Runs the program once, and waits for it.
    ///
    /// # Errors
    /// If a kernel has met a [`Fault`], or the device fails.
    pub fn run(&mut self) -> Result<(), Error> {
        self.calls(&self.chosen).run()?;
        match self.fault.read(0..FAULT_BYTES)?.into_iter().max().unwrap_or(0) {
            0 => Ok(()),
            code if code == Fault::Division as u8 => Err(Error::DivisionByZero),
            _ => Err(Error::IndexOutOfRange),
        }
    }

    /// The outputs that are tensors, then the inputs that a run changes.
    pub fn results(&self) -> Vec<ResultTensor<'a>> {
        let program = self.program();
        let outputs = program.outputs.iter().enumerate().filter_map(|(position, output)| {
            let Output::Tensor { buffer, layout } = output else { return None };
            let storage = match program.buffers[*buffer] {
                Buffer::Input(input) => Storage::Input(input),
                _ => Storage::Fresh(*buffer),
            };
            Some(ResultTensor { name: format!("out{position}"), layout, storage })
        });
        let mutated = self.build.inputs.tensors().filter(|(position, _)| program.mutated.contains(position));
        let mutated = mutated.map(|(position, layout)| ResultTensor {
            name: format!("arg{position}"),
            layout,
            storage: Storage::Input(position),
        });
        outputs.chain(mutated).collect()
    }

    /// Copies one of [`Loaded::results`] to the host by logical value, as [`Tensors::read`] does.
    ///
    /// # Errors
    /// If it does not fit in host memory, or the device fails.
    pub fn read(&self, result: &ResultTensor) -> Result<Vec<u8>, Error> {
        Ok(self.logical(result)?)
    }

    /// Writes all of [`Loaded::results`] by logical value.
    ///
    /// # Errors
    /// As [`Loaded::read`], or if `out` fails.
    pub fn write_safetensors(&self, out: impl Write) -> Result<(), Error> {
        let results = self.results();
        let (name, read) = (|at: usize| results[at].name.clone(), |at| self.logical(&results[at]));
        Ok(recanon_gpu::write_safetensors(results.iter().map(|it| it.layout).enumerate(), name, read, out)?)
    }

    /// The present values of the inputs that a run changes.
    pub(crate) fn save_inputs(&self) -> Result<Saved<'a>, Error> {
        let gpu = if let Kernels::Gpu(gpu, _) = self.kernels { Some(gpu) } else { None };
        Ok(Saved::new(gpu, &self.tensors, &self.build.inputs, &self.program().mutated)?)
    }

    /// On a GPU with room for it, puts outputs and temporaries in other memory, and gives that which they leave.
    pub(crate) fn move_buffers(&mut self) -> Result<Vec<Memory>, Error> {
        let Kernels::Gpu(gpu, _) = self.kernels else { return Ok(Vec::new()) };
        let sizes = fresh_sizes(self.build.programs());
        if sizes.iter().sum::<u64>() > METHOD.most_moved_bytes {
            return Ok(Vec::new());
        }
        let moved: Result<Vec<_>, _> = sizes.into_iter().map(|bytes| Memory::new(Some(gpu), bytes)).collect();
        // Any fault but a lack of memory shows again in the next run.
        let Ok(mut moved) = moved else { return Ok(Vec::new()) };
        self.addresses = addresses(self.build, &self.tensors, &mut moved, &mut self.fault)?;
        Ok(std::mem::replace(&mut self.fresh, moved))
    }

    pub(crate) fn calls(&self, choice: &Choice) -> Calls<'_> {
        self.kernels.calls(self.build, &choice.launches, &self.addresses[choice.program], self.seed)
    }

    fn logical(&self, result: &ResultTensor) -> Result<Vec<u8>, recanon_gpu::Error> {
        match result.storage {
            Storage::Input(position) => self.tensors.read_view(position, result.layout),
            Storage::Fresh(index) => {
                recanon_gpu::read_logical(result.layout, |range| self.fresh[index].read(range))
            }
        }
    }
}

fn addresses(
    build: &Build,
    tensors: &Tensors,
    fresh: &mut [Memory],
    fault: &mut Memory,
) -> Result<Vec<Vec<u64>>, recanon_gpu::Error> {
    let mut address = |(index, buffer): (usize, &Buffer)| match *buffer {
        Buffer::Input(position) => tensors.storage_address(position),
        Buffer::Fresh(_) => Ok(fresh[index].address()),
        Buffer::Fault => Ok(fault.address()),
        other => unreachable!("{other:?} has no memory"),
    };
    build.programs().iter().map(|it| it.buffers.iter().enumerate().map(&mut address).collect()).collect()
}

fn fresh_sizes(programs: &[Program]) -> Vec<u64> {
    let size = |index: usize, program: &Program| match program.buffers.get(index) {
        Some(&Buffer::Fresh(bytes)) => bytes,
        _ => 0,
    };
    let count = programs.iter().map(|program| program.buffers.len()).max().unwrap_or(0);
    (0..count).map(|index| programs.iter().map(|program| size(index, program)).max().unwrap_or(0)).collect()
}
