//! The scheduler's side of one worker process: `python/recanon/_bench/worker.py` or `native` is the other.

use std::time::{Duration, Instant};

use recanon_gpu::{Engine, SharedMemory};
use recanon_os::{Child, Ending, Exit, Group, Limit};
use recanon_sweep::{Failure, Measurement};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::command;
use super::shared::Shared;
use super::station::Station;
use crate::judgement::{TRIALS, believe};
use crate::{Error, Job, Judgement};

const START_TIMEOUT: Duration = Duration::from_secs(600);
/// A worker that is killed while it starts is tried again.
const STARTS: usize = 3;
/// More memory than this is not kept for the next point.
const KEPT_BYTES: u64 = 1 << 30;
/// What a failure keeps of the end of a worker's standard error.
const LOG_BYTES: u64 = 4000;

pub(super) struct Worker<'a> {
    shared: &'a Shared<'a>,
    station: &'a Station,
    group: Group,
    process: Option<Child>,
    versions: Map<String, Value>,
    /// Of the job that it has, or had last.
    judgement: Judgement,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Reply<T> {
    Done { done: T },
    Failed { failed: Failure, is_usable: bool, judgement: Option<Judgement> },
}

/// The reply to `compile`, and to `run`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Prepared {
    seconds: f64,
    kernels: Option<u64>,
    is_cached: bool,
}

#[derive(Deserialize)]
struct Timed {
    rounds: Vec<Vec<f64>>,
    copy_rounds: Vec<Vec<f64>>,
    cuda_graph: bool,
}

impl<'a> Worker<'a> {
    pub(super) fn start(shared: &'a Shared<'a>, station: &'a Station) -> Result<Worker<'a>, Error> {
        let mut command = command::of_worker(shared, station);
        let program = command.get_program().display().to_string();
        let refused = |cause: &dyn std::fmt::Display| {
            Error::Worker(format!("could not start a worker with {program}: {cause}"))
        };
        let mut starts = 0;
        loop {
            let process = Child::conversing(&mut command).map_err(|error| refused(&error))?;
            let group = process.group();
            station.join(group);
            let (process, (versions, judgement)) = (Some(process), Default::default());
            let mut worker = Worker { shared, station, group, process, versions, judgement };
            starts += 1;
            match worker.ask("start", shared.settings.conditions(), START_TIMEOUT) {
                Ok(versions) => {
                    worker.versions = versions;
                    return Ok(worker);
                }
                Err(failure) if failure.category == "crash" && starts < STARTS => {}
                Err(failure) => return Err(refused(&failure.reason)),
            }
        }
    }

    pub(super) fn is_alive(&self) -> bool {
        self.process.is_some()
    }

    pub(super) fn machine(&self) -> Map<String, Value> {
        self.station.machine().into_iter().chain(self.versions.clone()).collect()
    }

    pub(super) fn take_judgement(&mut self) -> Judgement {
        std::mem::take(&mut self.judgement)
    }

    pub(super) fn measure(&mut self, job: &Job) -> Result<Measurement, Failure> {
        let compiled = self.compile(job)?;
        let (first_run, timed) = self.take_turn(job, &mut self.station.turn())?;
        let measurement = crate::outcome::measurement(&timed.rounds, &timed.copy_rounds);
        let settings = self.shared.settings;
        let measured = Measurement {
            total_bytes: job.bytes,
            n_kernels: compiled.kernels.or(first_run.kernels),
            compile_s: ((compiled.seconds + first_run.seconds) * 1e3).round() / 1e3,
            compile_cached: compiled.is_cached,
            cuda_graph: timed.cuda_graph,
            judge_seed: settings.verify.then_some(settings.judge_seed),
            ..measurement.ok_or_else(|| Failure::new("error", "no run was timed"))?
        };
        if let Some(least_bytes) = job.least_bytes.filter(|_| settings.verify) {
            believe(&measured, least_bytes, settings.device)?;
        }
        Ok(measured)
    }

    /// The worker's clock goes on while it is stopped for another's turn, which is no part of compiling.
    fn compile(&mut self, job: &Job) -> Result<Prepared, Failure> {
        let settings = self.shared.settings;
        let request = if settings.needs_python() { job.program.clone() } else { json!(job) };
        let (started, quiet_before) = (Instant::now(), self.station.quiet_time());
        let mut compiled: Prepared = self.ask("compile", request, settings.timeout)?;
        let stopped = (self.station.quiet_time() - quiet_before).as_secs_f64();
        let waited = started.elapsed().as_secs_f64();
        if compiled.seconds <= waited {
            compiled.seconds = compiled.seconds.min(waited - stopped).max(0.0);
        }
        Ok(compiled)
    }

    fn take_turn(&mut self, job: &Job, engine: &mut Engine) -> Result<(Prepared, Timed), Failure> {
        if !self.shared.settings.needs_python() {
            // A native worker makes the inputs itself.
            return self.run_and_time(job, json!({}));
        }
        let inputs = job.inputs().map_err(|error| Failure::new("error", error))?;
        let tensors = engine.generate(&inputs, self.shared.settings.seed).map_err(of_inputs)?;
        let (memory, starts) = tensors.share().map_err(of_inputs)?;
        let (handle, file) = match &memory {
            SharedMemory::Cuda(handle) => (Some(&handle[..]), None),
            SharedMemory::File(file) => (None, Some(file)),
            _ => (None, None),
        };
        let shared = json!({"cuda_handle": handle, "file": file, "starts": starts});
        let (settings, bytes) = (self.shared.settings, tensors.bytes());
        let measured = self.run_and_time(job, shared).and_then(|measured| {
            for trial in (1..TRIALS).filter(|_| settings.verify) {
                // The same inputs take the same place.
                let seed = settings.judge_seed.wrapping_add(trial);
                engine.generate(&inputs, seed).map_err(of_inputs).inspect_err(|_| self.end())?;
                self.judge(trial, seed)?;
            }
            Ok(measured)
        });
        if bytes > KEPT_BYTES {
            engine.release();
        }
        measured
    }

    fn run_and_time(&mut self, job: &Job, inputs: Value) -> Result<(Prepared, Timed), Failure> {
        let (station, group, settings) = (self.station, self.group, self.shared.settings);
        // The first run may tune kernels, which needs quiet as much as the timed runs do.
        let tunes = station.gpu_bytes().is_some() || !settings.needs_python();
        let mut quiet = tunes.then(|| station.quiet_for(group));
        let first_run = self.ask("run", inputs, settings.timeout)?;
        if settings.verify {
            quiet = None;
            self.judge(0, settings.seed)?;
        }
        quiet.get_or_insert_with(|| station.quiet_for(group));
        let request = json!({"copy_bytes": job.bytes, "is_last": !settings.verify});
        Ok((first_run, self.ask("time", request, settings.timeout)?))
    }

    fn judge(&mut self, trial: u64, seed: u64) -> Result<(), Failure> {
        let request = json!({"trial": trial, "seed": seed, "is_last": trial + 1 == TRIALS});
        self.judgement = self.ask("judge", request, self.shared.settings.timeout)?;
        Ok(())
    }

    /// After a failure that the process may not have survived, it is gone when this returns.
    fn ask<T: DeserializeOwned>(
        &mut self,
        step: &str,
        request: Value,
        timeout: Duration,
    ) -> Result<T, Failure> {
        let process = self.process.as_mut().ok_or_else(|| Failure::new("crash", "the worker has gone"))?;
        process.send(&recanon_ir::json::to_line(&json!({step: request})));
        let (is_over, has_stopped) = (|| self.shared.is_over(), || self.station.has_stopped(self.group));
        let limit = Limit::of(timeout).or_until(&is_over).except_while(&has_stopped);
        let reply = process.receive(limit, |line| serde_json::from_str(line).ok());
        let log = || process.log_tail(LOG_BYTES).trim().into();
        let failure = match reply {
            Ok(Reply::Done { done }) => return Ok(done),
            Ok(Reply::Failed { failed, is_usable, judgement }) => {
                self.judgement = judgement.unwrap_or_default();
                if is_usable {
                    return Err(failed);
                }
                failed
            }
            Err(Ending::Exited(exit)) => of_death(exit, log()),
            Err(Ending::Cancelled) => Failure::new("error", "it was cancelled"),
            Err(Ending::TimedOut) => {
                let reason = format!("the step `{step}` took more than {} s", timeout.as_secs_f64());
                Failure { error: log(), ..Failure::new("timeout", reason) }
            }
        };
        self.end();
        Err(failure)
    }

    fn end(&mut self) {
        if let Some(process) = self.process.take() {
            self.station.leave(process.group());
        }
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.end();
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

fn of_death(exit: Exit, log: String) -> Failure {
    let category = if exit.is_bad_access() { "illegal_address" } else { "crash" };
    let hint = if exit.was_killed() { ", perhaps for lack of memory" } else { "" };
    let last_words =
        log.lines().next_back().map(|line| format!(": {:.200}", line.trim())).unwrap_or_default();
    Failure {
        error: log,
        ..Failure::new(category, format!("the worker ended with {exit}{hint}{last_words}"))
    }
}
