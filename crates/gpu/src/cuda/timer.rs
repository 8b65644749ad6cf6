//! Times kernels between CUDA events.
//!
//! A batch of runs is queued behind work that keeps the GPU busy, so no time between a run's events is spent
//! waiting for the host.

use std::time::{Duration, Instant};

use cust::event::{Event, EventFlags};
use cust::memory::DeviceBuffer;
use cust::stream::Stream;
use cust::sys;

use super::{Doing, KernelCall, Snapshot, allocate};
use crate::{Error, L2, Timing};

const MOST_RUNS_IN_BATCH: usize = 16;
const BATCH_US: f64 = 20_000.0;

/// Writing this many times the size of L2 leaves nothing else in it.
const FLUSH_FACTOR: usize = 5;

/// A GPU that has been idle for so long may have lowered its clocks, and is kept busy for as long again.
const WARM_UP: Duration = Duration::from_millis(25);

pub(super) struct Timer {
    flush_bytes: usize,
    /// Allocated on first use.
    flush: Option<DeviceBuffer<u8>>,
    last_busy: Option<Instant>,
}

struct Session<'a> {
    stream: &'a Stream,
    calls: &'a [KernelCall<'a>],
    flush: &'a DeviceBuffer<u8>,
    inputs: &'a Snapshot<'a>,
    events: Vec<[Event; 2]>,
    l2: L2,
}

impl Timer {
    pub(super) fn new(l2_bytes: usize) -> Timer {
        Timer { flush_bytes: (FLUSH_FACTOR * l2_bytes).max(64 << 20), flush: None, last_busy: None }
    }

    pub(super) fn time(
        &mut self,
        stream: &Stream,
        calls: &[KernelCall],
        inputs: &Snapshot,
        l2: L2,
    ) -> Result<Timing, Error> {
        let flush = match &mut self.flush {
            Some(flush) => flush,
            empty => empty.insert(allocate(self.flush_bytes)?),
        };
        let event = || Event::new(EventFlags::DEFAULT).doing("create an event");
        let events =
            (0..MOST_RUNS_IN_BATCH).map(|_| Ok([event()?, event()?])).collect::<Result<_, Error>>()?;
        let session = Session { stream, calls, flush, inputs, events, l2 };

        let was_idle = self.last_busy.is_none_or(|then| then.elapsed() > WARM_UP);
        let (warming, first_us) = (Instant::now(), session.batch(1)?[0]);
        let runs = ((BATCH_US / first_us) as usize).clamp(1, MOST_RUNS_IN_BATCH);
        while was_idle && warming.elapsed() < WARM_UP {
            session.batch(runs)?;
        }
        let (started, mut times) = (Instant::now(), Vec::new());
        let timing = loop {
            times.extend(session.batch(runs)?);
            let timing = Timing::of(&mut times);
            if timing.is_enough(started.elapsed()) {
                break timing;
            }
        };
        session.restore()?;
        stream.synchronize().doing("restore the inputs")?;
        self.last_busy = Some(Instant::now());
        Ok(timing)
    }
}

impl Session<'_> {
    /// The microseconds of each of `runs` runs.
    fn batch(&self, runs: usize) -> Result<Vec<f64>, Error> {
        // A head start for the host. With a cold L2, the flush before each run keeps it ahead.
        (0..if self.l2 == L2::Warm { runs / 2 + 1 } else { 1 }).try_for_each(|_| self.flush())?;
        if self.l2 == L2::Warm {
            self.restore()?;
            self.start_calls()?;
        }
        for [start, end] in &self.events[..runs] {
            self.restore()?;
            if self.l2 == L2::Cold {
                self.flush()?;
            }
            start.record(self.stream).doing("run the kernel")?;
            self.start_calls()?;
            end.record(self.stream).doing("run the kernel")?;
        }
        self.stream.synchronize().doing("run the kernel")?;
        let microseconds = |[start, end]: &[Event; 2]| {
            Ok(1e3 * f64::from(end.elapsed_time_f32(start).doing("read the time")?))
        };
        self.events[..runs].iter().map(microseconds).collect()
    }

    fn start_calls(&self) -> Result<(), Error> {
        self.calls.iter().try_for_each(|call| call.start(self.stream))
    }

    fn flush(&self) -> Result<(), Error> {
        let (address, words) = (self.flush.as_device_ptr().as_raw(), self.flush.len() / 4);
        // SAFETY: the words lie in the buffer, and freeing device memory waits for the work on it.
        unsafe { sys::cuMemsetD32Async(address, 0, words, self.stream.as_inner()) }.doing("run the kernel")
    }

    fn restore(&self) -> Result<(), Error> {
        self.inputs.start_restoring(self.stream)
    }
}
