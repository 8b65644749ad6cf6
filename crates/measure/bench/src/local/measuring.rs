//! The steps of one point, from its compiling to its time.

use std::sync::MutexGuard;
use std::time::Instant;

use recanon_gpu::{Engine, SharedMemory};
use recanon_ir::Inputs;
use recanon_sweep::{Failure, Measurement};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::station::{Room, Station};
use super::worker::Worker;
use crate::judgement::{TRIALS, believe};
use crate::whole::Profile;
use crate::{Anatomy, Job};

/// More memory than this is not kept for the next point.
const KEPT_BYTES: u64 = 1 << 30;

/// The times of the trials in which kernels were tuned.
pub(crate) type Trials = Map<String, Value>;

/// The reply to `compile`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Prepared {
    pub(crate) seconds: f64,
    kernels: Option<u64>,
    is_cached: bool,
}

/// The reply to `tune`, and to `run`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Ran {
    seconds: f64,
    kernels: Option<u64>,
    pub(crate) cuda_graph: bool,
    pub(crate) trials: Trials,
    /// Of a whole graph.
    peak_bytes: Option<u64>,
    profile: Profile,
}

#[derive(Deserialize)]
struct Timed {
    rounds: Vec<Vec<f64>>,
    copy_rounds: Vec<Vec<f64>>,
    cuda_graph: bool,
    anatomy: Option<Anatomy>,
}

/// A turn on the device, with a point's inputs in memory that workers can map.
pub(crate) struct Loan<'a> {
    engine: MutexGuard<'a, Engine>,
    inputs: Inputs,
    bytes: u64,
    request: Value,
}

impl<'a> Loan<'a> {
    pub(crate) fn of(station: &'a Station, job: &Job, seed: u64) -> Result<Loan<'a>, Failure> {
        let inputs = job.inputs().map_err(|error| Failure::new("error", error))?;
        let mut engine = station.turn();
        let tensors = engine.generate(&inputs, seed).map_err(of_inputs)?;
        let (memory, starts) = tensors.share().map_err(of_inputs)?;
        let (handle, file) = match &memory {
            SharedMemory::Cuda(handle) => (Some(&handle[..]), None),
            SharedMemory::File(file) => (None, Some(file)),
            _ => (None, None),
        };
        let (request, bytes) =
            (json!({"cuda_handle": handle, "file": file, "starts": starts}), tensors.bytes());
        Ok(Loan { engine, inputs, bytes, request })
    }

    /// New values, in the same place.
    pub(crate) fn refill(&mut self, seed: u64) -> Result<(), Failure> {
        self.engine.generate(&self.inputs, seed).map(drop).map_err(of_inputs)
    }

    /// The request of the step `run`.
    fn to_run(&self, is_judged: bool) -> Value {
        let mut request = self.to_race(false, &Trials::new());
        request["is_judged"] = is_judged.into();
        request
    }

    /// The same in a race, where the GPU may have been at work just now.
    pub(crate) fn to_race(&self, is_awake: bool, trials: &Trials) -> Value {
        let mut request = self.request.clone();
        (request["is_judged"], request["is_awake"]) = (false.into(), is_awake.into());
        request["trials"] = json!(trials);
        request
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        if self.bytes > KEPT_BYTES {
            self.engine.release();
        }
    }
}

impl Prepared {
    pub(crate) fn measurement(
        &self,
        job: &Job,
        first_run: &Ran,
        (rounds, copy_rounds): (&[Vec<f64>], &[Vec<f64>]),
    ) -> Result<Measurement, Failure> {
        let timed = crate::outcome::measurement(rounds, copy_rounds);
        let mut measurement = Measurement {
            total_bytes: job.bytes,
            n_kernels: self.kernels.or(first_run.kernels),
            compile_s: ((self.seconds + first_run.seconds) * 1e3).round() / 1e3,
            compile_cached: self.is_cached,
            cuda_graph: first_run.cuda_graph,
            peak_bytes: first_run.peak_bytes,
            ..timed.ok_or_else(|| Failure::new("error", "no run was timed"))?
        };
        if let Some(whole) = &job.whole {
            let pace = measurement.memcopy_sol_us.zip(job.bytes).map(|(us, bytes)| us / bytes as f64);
            measurement.split = Some(whole.split(&first_run.profile, measurement.compiled_us, pace));
            (measurement.total_bytes, measurement.gap_default) = (None, None);
        }
        Ok(measurement)
    }
}

impl<'a> Worker<'a> {
    pub(crate) fn measure(&mut self, job: &Job, is_judged: bool) -> Result<Measurement, Failure> {
        let mut measured = self.measure_once(job, is_judged)?;
        if self.settings().tuned {
            let tuned = self.measure_once(&job.tuned(), is_judged).map_err(Failure::of_tuning)?;
            measured.coord_descent = Some(tuned.into());
        }
        Ok(measured)
    }

    pub(super) fn measure_once(&mut self, job: &Job, is_judged: bool) -> Result<Measurement, Failure> {
        let (mut compiled, settings) = (self.compile(job)?, self.settings());
        let _room = self.room_to_tune(job, 1);
        self.tune(job, &mut compiled, &Trials::new())?;
        let (first_run, timed) = self.take_turn(job, is_judged)?;
        self.anatomy = timed.anatomy;
        let measured = Measurement {
            cuda_graph: timed.cuda_graph,
            judge_seed: is_judged.then_some(settings.judge_seed),
            ..compiled.measurement(job, &first_run, (&timed.rounds, &timed.copy_rounds))?
        };
        if let Some(least_bytes) = job.least_bytes.filter(|_| is_judged) {
            believe(&measured, least_bytes, settings.device)?;
        }
        Ok(measured)
    }

    pub(crate) fn compile(&mut self, job: &Job) -> Result<Prepared, Failure> {
        let request = if self.settings().needs_python() { job.program.clone() } else { json!(job) };
        let (mut compiled, awake): (Prepared, _) = self.ask_timed("compile", request)?;
        compiled.seconds = awake(compiled.seconds);
        Ok(compiled)
    }

    /// Also gives what takes the worker's seconds to those for which it was not stopped for another's turn.
    fn ask_timed<T: serde::de::DeserializeOwned>(
        &mut self,
        step: &str,
        request: Value,
    ) -> Result<(T, impl Fn(f64) -> f64 + use<T>), Failure> {
        let (started, before) = (Instant::now(), self.kept_waiting);
        let reply = self.ask(step, request)?;
        let stopped = (self.kept_waiting - before).as_secs_f64();
        let waited = started.elapsed().as_secs_f64();
        Ok((reply, move |it: f64| if it <= waited { it.min(waited - stopped).max(0.0) } else { it }))
    }

    /// While any worker has inputs of its own, every point must ask for its memory, for each of its `sides`.
    pub(crate) fn room_to_tune(&self, job: &Job, sides: u64) -> Option<Room<'a>> {
        self.settings().compiles_in_first_run().then(|| self.station.room(job.working_bytes() * sides))
    }

    /// A first run that compiles is made on a copy of the inputs, so that it holds the device only for its trials.
    pub(crate) fn tune(
        &mut self,
        job: &Job,
        compiled: &mut Prepared,
        known: &Trials,
    ) -> Result<Trials, Failure> {
        let settings = self.settings();
        let is_plain = !job.is_tuned() && !settings.has_tuning_option();
        if is_plain || !settings.compiles_in_first_run() || !self.station.has_room_for(job.working_bytes()) {
            return Ok(known.clone());
        }
        let loan = Loan::of(self.station, job, settings.seed)?;
        self.ask::<()>("borrow", loan.request.clone())?;
        drop(loan);
        let (tuned, awake): (Ran, _) = self.ask_timed("tune", json!({"trials": known}))?;
        compiled.seconds += awake(tuned.seconds);
        Ok(tuned.trials)
    }

    fn take_turn(&mut self, job: &Job, is_judged: bool) -> Result<(Ran, Timed), Failure> {
        let settings = self.settings();
        if !settings.needs_python() {
            let _turn = self.station.turn();
            // A native worker makes the inputs itself.
            return self.run_and_time(job, json!({}), is_judged);
        }
        let mut loan = Loan::of(self.station, job, settings.seed)?;
        let measured = self.run_and_time(job, loan.to_run(is_judged), is_judged)?;
        for trial in (1..TRIALS).filter(|_| is_judged) {
            let seed = settings.judge_seed.wrapping_add(trial);
            loan.refill(seed).inspect_err(|_| self.end())?;
            self.judge(trial, seed)?;
        }
        Ok(measured)
    }

    fn run_and_time(&mut self, job: &Job, inputs: Value, is_judged: bool) -> Result<(Ran, Timed), Failure> {
        let (station, group, settings) = (self.station, self.group, self.settings());
        // The first run may tune kernels, which needs quiet as much as the timed runs do.
        let tunes = station.gpu_bytes().is_some() || !settings.needs_python();
        let mut quiet = tunes.then(|| station.quiet_for(group));
        let first_run = self.ask("run", inputs)?;
        if is_judged {
            quiet = None;
            self.judge(0, settings.seed)?;
        }
        quiet.get_or_insert_with(|| station.quiet_for(group));
        Ok((first_run, self.ask("time", json!({"copy_bytes": job.bytes, "is_last": !is_judged}))?))
    }

    fn judge(&mut self, trial: u64, seed: u64) -> Result<(), Failure> {
        self.judgement =
            self.ask("judge", json!({"trial": trial, "seed": seed, "is_last": trial + 1 == TRIALS}))?;
        Ok(())
    }
}

fn of_inputs(error: recanon_gpu::Error) -> Failure {
    use recanon_gpu::Error::{OutOfHostMemory, TooLarge};
    let is_memory =
        matches!(error, TooLarge { .. } | OutOfHostMemory(_)) || error.to_string().contains("OutOfMemory");
    Failure::new(
        if is_memory { "out_of_memory" } else { "error" },
        format!("its inputs could not be made: {error}"),
    )
}
