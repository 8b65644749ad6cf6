//! The steps of [`crate::timing`] on a CUDA stream.

use cust::event::{Event, EventFlags, EventStatus};
use cust::stream::Stream;

use super::gpu::Gpu;
use super::graph::Graph;
use super::kernel::{Kernel, KernelCall, Parameter};
use super::memory::DeviceMemory;
use super::snapshot::Snapshot;
use super::status::Doing;
use crate::error::Error;
use crate::timing::batches::{self, Queue, Step};
use crate::timing::{self, L2, METHOD, Subject, Timing};

const PTX: &str = include_str!("../../kernels/stopwatch.ptx");
const CLEAR_THREADS: u32 = 128;
const CLEARED_BY_BLOCK: u32 = 4096;
const _: () = assert!(METHOD.flush_bytes.is_multiple_of(CLEARED_BY_BLOCK));

/// How the calls of one run reach the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Launching {
    /// As one CUDA graph.
    Graph,
    /// One by one.
    Direct,
}

/// Times kernels between CUDA events, as [`crate::timing`] describes.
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
    /// For runs that start with `l2`. A cold one takes [`flush_bytes`](timing::Method::flush_bytes) of memory.
    ///
    /// # Errors
    /// If the driver fails, or there is no such memory.
    pub fn new(gpu: &Gpu, l2: L2) -> Result<Stopwatch, Error> {
        let flush = (l2 == L2::Cold).then(|| gpu.allocate(METHOD.flush_bytes.into())).transpose()?;
        Ok(Stopwatch { spin: gpu.load(PTX, "spin", 0)?, clear: gpu.load(PTX, "clear", 0)?, flush })
    }

    /// What it was made for.
    pub fn l2(&self) -> L2 {
        if self.flush.is_some() { L2::Cold } else { L2::Warm }
    }

    /// The whole method, for calls whose buffers cannot move. It leaves `inputs` restored.
    ///
    /// # Errors
    /// As [`Gpu::run`].
    pub fn time(&self, gpu: &Gpu, calls: &[KernelCall], inputs: &Snapshot) -> Result<Timing, Error> {
        self.wake(gpu)?;
        let rounds = timing::rounds(&mut InPlace { stopwatch: self, gpu, calls, inputs }, METHOD.rounds)?;
        inputs.restore(gpu)?;
        Ok(Timing::of(&mut rounds.concat()))
    }

    /// Keeps the GPU busy until it has raised its clocks.
    ///
    /// # Errors
    /// As [`Gpu::run`].
    pub fn wake(&self, gpu: &Gpu) -> Result<(), Error> {
        gpu.run(&[self.spin(METHOD.wake_cycles)])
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
        let event = || Event::new(EventFlags::DEFAULT).doing("create an event");
        let events = (0..runs).map(|_| Ok([event()?, event()?])).collect::<Result<_, Error>>()?;
        let flush = self.flush.as_ref().map(|memory| {
            let (blocks, start) = (METHOD.flush_bytes / CLEARED_BY_BLOCK, Parameter::B64(memory.address()));
            self.clear.call([blocks, 1, 1], [CLEAR_THREADS, 1, 1], &[start])
        });
        let mut queue = StreamQueue { stopwatch: self, stream, calls, graph, inputs, flush, events };
        batches::sample(&mut queue, inputs.tensor_count(), runs)
    }

    fn spin(&self, cycles: u64) -> KernelCall<'_> {
        self.spin.call([1; 3], [1; 3], &[Parameter::B64(cycles)])
    }
}

/// Calls that write to the same memory in every round.
struct InPlace<'a> {
    stopwatch: &'a Stopwatch,
    gpu: &'a Gpu,
    calls: &'a [KernelCall<'a>],
    inputs: &'a Snapshot<'a>,
}

impl Subject for InPlace<'_> {
    type Error = Error;

    fn is_on_gpu(&self) -> bool {
        true
    }

    fn sample(&mut self, runs: usize) -> Result<Vec<f64>, Error> {
        self.stopwatch.sample(self.gpu, self.calls, self.inputs, Launching::Graph, runs)
    }
}

struct StreamQueue<'a> {
    stopwatch: &'a Stopwatch,
    stream: &'a Stream,
    calls: &'a [KernelCall<'a>],
    /// Of the calls, unless they are launched one by one.
    graph: Option<Graph<'a>>,
    inputs: &'a Snapshot<'a>,
    flush: Option<KernelCall<'a>>,
    /// Before and after each run.
    events: Vec<[Event; 2]>,
}

impl Queue for StreamQueue<'_> {
    fn push(&mut self, step: Step) -> Result<(), Error> {
        let stream = self.stream;
        match step {
            Step::Spin(cycles) => self.stopwatch.spin(cycles).start(stream),
            Step::Restore => self.inputs.start_restoring(stream),
            Step::Flush => self.flush.iter().try_for_each(|flush| flush.start(stream)),
            Step::Start(run) => self.events[run][0].record(stream).doing("run the kernel"),
            Step::Launch => match &self.graph {
                Some(graph) => graph.start(stream),
                None => self.calls.iter().try_for_each(|call| call.start(stream)),
            },
            Step::End(run) => self.events[run][1].record(stream).doing("run the kernel"),
        }
    }

    fn has_started(&self, run: usize) -> Result<bool, Error> {
        Ok(self.events[run][0].query().doing("run the kernel")? == EventStatus::Ready)
    }

    fn wait(&mut self) -> Result<(), Error> {
        self.stream.synchronize().doing("run the kernel")
    }

    fn microseconds(&self, run: usize) -> Result<f64, Error> {
        let [start, end] = &self.events[run];
        Ok(1e3 * f64::from(end.elapsed_time_f32(start).doing("read the time")?))
    }
}
