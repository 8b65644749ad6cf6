//! One device, and the workers that take turns on it.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use recanon_gpu::{Engine, Gpu};
use recanon_os::Group;
use serde_json::{Map, Value};

use crate::{Error, machine};

pub(super) struct Station {
    /// Whoever holds it has the turn.
    engine: Mutex<Engine>,
    crew: Mutex<Crew>,
    gpu: Option<GpuFacts>,
    hardware: Map<String, Value>,
    state: OnceLock<Map<String, Value>>,
}

struct GpuFacts {
    ordinal: u32,
    bus_id: String,
    free_bytes: u64,
}

#[derive(Default)]
struct Crew {
    members: Vec<Group>,
    /// While there is one, all other members are stopped.
    timing: Option<Group>,
    timing_since: Option<Instant>,
    /// Of all the quiet spells that have ended.
    quiet_time: Duration,
}

/// Lets the other workers go on when it is dropped.
pub(super) struct Quiet<'a>(&'a Station);

impl Station {
    pub(super) fn of_cpu() -> Station {
        Station::new(Engine::shared_cpu(), None, machine::of_cpu())
    }

    pub(super) fn of_gpu(ordinal: u32) -> Result<Station, Error> {
        let (gpu, engine) = (Gpu::open(ordinal)?, Engine::cuda(ordinal)?);
        let facts = GpuFacts { ordinal, bus_id: gpu.bus_id().into(), free_bytes: engine.memory_budget() };
        Ok(Station::new(engine, Some(facts), machine::of_gpu(&gpu)))
    }

    fn new(engine: Engine, gpu: Option<GpuFacts>, hardware: Map<String, Value>) -> Station {
        Station { engine: engine.into(), crew: Mutex::default(), gpu, hardware, state: OnceLock::new() }
    }

    pub(super) fn gpu_bytes(&self) -> Option<u64> {
        self.gpu.as_ref().map(|gpu| gpu.free_bytes)
    }

    /// The `CUDA_VISIBLE_DEVICES` that shows a worker this device alone.
    pub(super) fn visible_devices(&self) -> String {
        let Some(GpuFacts { ordinal, .. }) = self.gpu else { return String::new() };
        let ours = std::env::var("CUDA_VISIBLE_DEVICES").ok();
        ours.and_then(|list| Some(list.split(',').nth(ordinal as usize)?.trim().into()))
            .unwrap_or_else(|| ordinal.to_string())
    }

    /// First asked for right after a point is timed, so the clocks are those under load.
    pub(super) fn machine(&self) -> Map<String, Value> {
        let look = || self.gpu.as_ref().map(|gpu| machine::state_of_gpu(&gpu.bus_id)).unwrap_or_default();
        self.hardware.clone().into_iter().chain(self.state.get_or_init(look).clone()).collect()
    }

    pub(super) fn turn(&self) -> MutexGuard<'_, Engine> {
        self.engine.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn crew(&self) -> MutexGuard<'_, Crew> {
        self.crew.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn join(&self, worker: Group) {
        let mut crew = self.crew();
        crew.members.push(worker);
        if crew.timing.is_some() {
            worker.pause();
        }
    }

    pub(super) fn leave(&self, worker: Group) {
        self.crew().members.retain(|&member| member != worker);
    }

    /// Stops the other workers. Even compiling launches small kernels, and takes the cores that launch ours.
    pub(super) fn quiet_for(&self, worker: Group) -> Quiet<'_> {
        let mut crew = self.crew();
        (crew.timing, crew.timing_since) = (Some(worker), Some(Instant::now()));
        crew.others().for_each(Group::pause);
        Quiet(self)
    }

    /// For how long workers have been stopped so far.
    pub(super) fn quiet_time(&self) -> Duration {
        self.crew().quiet_time()
    }

    pub(super) fn has_stopped(&self, worker: Group) -> bool {
        self.crew().timing.is_some_and(|timing| timing != worker)
    }
}

impl Crew {
    fn quiet_time(&self) -> Duration {
        self.quiet_time + self.timing_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn others(&self) -> impl Iterator<Item = Group> {
        self.members.iter().copied().filter(|&member| Some(member) != self.timing)
    }
}

impl Drop for Quiet<'_> {
    fn drop(&mut self) {
        let mut crew = self.0.crew();
        crew.others().for_each(Group::resume);
        crew.quiet_time = crew.quiet_time();
        (crew.timing, crew.timing_since) = (None, None);
    }
}
