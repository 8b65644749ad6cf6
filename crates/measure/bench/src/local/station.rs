//! One device, and the workers that take turns on it.

use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use recanon_gpu::{Engine, Gpu};
use recanon_os::Group;
use serde_json::{Map, Value};

use crate::{Error, machine};

/// After so long without work, a GPU may have lowered its clocks.
const IDLE: Duration = Duration::from_millis(200);

pub(crate) struct Station {
    /// Whoever holds it has the turn.
    engine: Mutex<Engine>,
    /// Whoever holds it may stop the others.
    floor: Mutex<()>,
    crew: Mutex<Crew>,
    /// The bytes of all the [`Room`] that is taken.
    taken: (Mutex<u64>, Condvar),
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
    /// The one that has the floor.
    timing: Option<Group>,
    /// While there is one, all other members are stopped.
    timing_since: Option<Instant>,
    /// Whether any has run trials outside its turn.
    has_tuners: bool,
    /// Of all the quiet spells that have ended.
    quiet_time: Duration,
    last_quiet: Option<Instant>,
}

/// Lets the other workers go on when it is dropped.
pub(crate) struct Quiet<'a> {
    station: &'a Station,
    pub(crate) was_idle: bool,
    _floor: MutexGuard<'a, ()>,
}

/// A share of the GPU's memory, until it is dropped.
pub(crate) struct Room<'a>(&'a Station, u64);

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
        let (floor, crew, taken, state) = Default::default();
        Station { engine: engine.into(), floor, crew, taken, gpu, hardware, state }
    }

    pub(crate) fn name(&self) -> &str {
        self.hardware["name"].as_str().unwrap_or_default()
    }

    pub(crate) fn gpu_bytes(&self) -> Option<u64> {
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

    /// The other half is for the workers' contexts and for whoever has the turn.
    fn all_room(&self) -> u64 {
        self.gpu_bytes().unwrap_or_default() / 2
    }

    pub(super) fn has_room_for(&self, bytes: u64) -> bool {
        bytes <= self.all_room()
    }

    /// Waits until so much is free, or else all.
    pub(super) fn room(&self, bytes: u64) -> Room<'_> {
        let (bytes, (taken, freed)) = (bytes.min(self.all_room()), &self.taken);
        let taken = taken.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = freed.wait_while(taken, |taken| *taken + bytes > self.all_room());
        *taken.unwrap_or_else(PoisonError::into_inner) += bytes;
        Room(self, bytes)
    }

    fn crew(&self) -> MutexGuard<'_, Crew> {
        self.crew.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn join(&self, worker: Group) {
        let mut crew = self.crew();
        crew.members.push(worker);
        if crew.timing_since.is_some() {
            worker.pause();
        }
    }

    pub(super) fn leave(&self, worker: Group) {
        self.crew().members.retain(|&member| member != worker);
    }

    /// Stops the other workers. Even compiling launches small kernels, and takes the cores that launch ours.
    pub(super) fn quiet_for(&self, worker: Group) -> Quiet<'_> {
        self.floor_for(worker, true)
    }

    /// Outside its turn. On a GPU the others go on: a trial drops its slower half of runs, which they may hit.
    pub(super) fn quiet_for_trial(&self, worker: Group) -> Quiet<'_> {
        self.crew().has_tuners = true;
        self.floor_for(worker, self.gpu.is_none())
    }

    /// What little those that compile do to a GPU, both sides of a race suffer alike, so they may go on.
    pub(crate) fn quiet_for_race(&self, worker: Group) -> Quiet<'_> {
        let has_tuners = self.crew().has_tuners;
        self.floor_for(worker, self.gpu.is_none() || has_tuners)
    }

    fn floor_for(&self, worker: Group, stops_others: bool) -> Quiet<'_> {
        let _floor = self.floor.lock().unwrap_or_else(PoisonError::into_inner);
        let mut crew = self.crew();
        (crew.timing, crew.timing_since) = (Some(worker), stops_others.then(Instant::now));
        crew.others().for_each(Group::pause);
        Quiet { station: self, was_idle: crew.last_quiet.is_none_or(|it| it.elapsed() > IDLE), _floor }
    }

    pub(super) fn is_quiet_for(&self, worker: Group) -> bool {
        self.crew().timing == Some(worker)
    }

    /// For how long workers have been stopped so far.
    pub(super) fn quiet_time(&self) -> Duration {
        self.crew().quiet_time()
    }

    pub(super) fn has_stopped(&self, worker: Group) -> bool {
        self.crew().others().any(|stopped| stopped == worker)
    }
}

impl Crew {
    fn quiet_time(&self) -> Duration {
        self.quiet_time + self.timing_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Those that are to be stopped.
    fn others(&self) -> impl Iterator<Item = Group> {
        self.members
            .iter()
            .copied()
            .filter(|&member| self.timing_since.is_some() && Some(member) != self.timing)
    }
}

impl Quiet<'_> {
    /// Stops the worker that had it, whose threads may still spin.
    pub(crate) fn pass_to(&self, worker: Group) {
        let mut crew = self.station.crew();
        let before = crew.timing.replace(worker);
        crew.others().filter(|&member| Some(member) == before).for_each(Group::pause);
        worker.resume();
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        let (taken, freed) = &self.0.taken;
        *taken.lock().unwrap_or_else(PoisonError::into_inner) -= self.1;
        freed.notify_all();
    }
}

impl Drop for Quiet<'_> {
    fn drop(&mut self) {
        let mut crew = self.station.crew();
        crew.others().for_each(Group::resume);
        crew.quiet_time = crew.quiet_time();
        (crew.timing, crew.timing_since, crew.last_quiet) = (None, None, Some(Instant::now()));
    }
}
