//! The time of each run, taken as `python/recanon/_bench/timing.py` takes it, so that the two can be compared.

use cust::event::{Event, EventFlags};

use super::graph::Graph;
use super::{DeviceMemory, Doing, Gpu, Kernel, KernelCall, Parameter, Snapshot};
use crate::{Error, L2};

const PTX: &str = include_str!("../../kernels/stopwatch.ptx");
const CLEAR_THREADS: u32 = 128;
const CLEARED_BY_BLOCK: u32 = 4096;

const FLUSH_BYTES: u32 = 256 << 20;
/// About 0.15 ms, in which the host can queue one run.
const LEAD_CYCLES: u64 = 300_000;
/// About 0.01 ms, in which it can queue the restoring of one input.
const RESTORING_CYCLES: u64 = 20_000;
/// A run with more than seven queued behind it takes up to 1 µs longer.
const MOST_IN_BATCH: usize = 6;
/// About 20 ms, in which a GPU that was idle raises its clocks.
const WAKE_CYCLES: u64 = 40_000_000;

/// How the calls of one run reach the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Launching {
    /// As one CUDA graph.
    Graph,
    /// One by one.
    Direct,
}

/// Times single runs between CUDA events. Unlike [`Gpu::time`], it leaves their number to the caller.
///
/// Every method must be given the GPU that it was made for.
#[derive(Debug)]
pub struct Stopwatch {
    spin: Kernel,
    clear: Kernel,
    /// With a cold L2, what is written before each run.
    flush: Option<DeviceMemory>,
}

impl Stopwatch {
    /// For runs that start with `l2`. A cold one takes 256 MiB of memory.
    ///
    /// # Errors
    /// If the driver fails, or there is no such memory.
    pub fn new(gpu: &Gpu, l2: L2) -> Result<Stopwatch, Error> {
        let flush = (l2 == L2::Cold).then(|| gpu.allocate(FLUSH_BYTES.into())).transpose()?;
        Ok(Stopwatch { spin: gpu.load(PTX, "spin", 0)?, clear: gpu.load(PTX, "clear", 0)?, flush })
    }

    /// Keeps the GPU busy until it has raised its clocks.
    ///
    /// # Errors
    /// As [`Gpu::run`].
    pub fn wake(&self, gpu: &Gpu) -> Result<(), Error> {
        gpu.run(&[self.spin(WAKE_CYCLES)])
    }

    /// The microseconds of each of `runs` runs of the calls, after one that is not timed. `inputs` are restored
    /// before each, outside its time and before a cold L2 is emptied.
    ///
    /// # Errors
    /// As [`Gpu::run`].
    pub fn sample(
        &self,
        gpu: &Gpu,
        calls: &[KernelCall],
        inputs: &Snapshot,
        launching: Launching,
        runs: usize,
    ) -> Result<Vec<f64>, Error> {
        let stream = gpu.stream()?;
        let graph = (launching == Launching::Graph).then(|| Graph::capture(stream, calls)).transpose()?;
        let run = || match &graph {
            Some(graph) => graph.start(stream),
            None => calls.iter().try_for_each(|call| call.start(stream)),
        };
        let event = || Event::new(EventFlags::DEFAULT).doing("create an event");
        let events = (0..runs).map(|_| Ok([event()?, event()?])).collect::<Result<Vec<_>, Error>>()?;
        let flush = self.flush.as_ref().map(|memory| {
            let (blocks, start) = (FLUSH_BYTES / CLEARED_BY_BLOCK, Parameter::B64(memory.address()));
            self.clear.call([blocks, 1, 1], [CLEAR_THREADS, 1, 1], &[start])
        });
        let lead = LEAD_CYCLES + RESTORING_CYCLES * inputs.tensor_count() as u64;

        inputs.start_restoring(stream)?;
        run()?;
        for batch in events.chunks(MOST_IN_BATCH) {
            // A head start, so that no time between two events is spent waiting for the host.
            self.spin(lead * batch.len() as u64).start(stream)?;
            for [start, end] in batch {
                inputs.start_restoring(stream)?;
                flush.iter().try_for_each(|flush| flush.start(stream))?;
                start.record(stream).doing("run the kernel")?;
                run()?;
                end.record(stream).doing("run the kernel")?;
            }
            stream.synchronize().doing("run the kernel")?;
        }
        let microseconds = |[start, end]: &[Event; 2]| {
            Ok(1e3 * f64::from(end.elapsed_time_f32(start).doing("read the time")?))
        };
        events.iter().map(microseconds).collect()
    }

    fn spin(&self, cycles: u64) -> KernelCall<'_> {
        self.spin.call([1; 3], [1; 3], &[Parameter::B64(cycles)])
    }
}
