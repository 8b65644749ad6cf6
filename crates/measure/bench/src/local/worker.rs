//! The scheduler's side of one worker process: `python/recanon/_bench/worker.py` or `native` is the other.

use std::time::{Duration, Instant};

use recanon_os::{Child, Ending, Exit, Group, Limit};
use recanon_sweep::Failure;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::command::Recipe;
use super::shared::Shared;
use super::station::{Quiet, Station};
use crate::{Anatomy, Error, Judgement, Settings};

/// Every compiled program stays loaded, so a worker is replaced after so many.
pub(crate) const JOBS_PER_WORKER: usize = 256;
const START_TIMEOUT: Duration = Duration::from_secs(600);
/// A worker that is killed while it starts is tried again.
const STARTS: usize = 3;
/// What a failure keeps of the end of a worker's standard error.
const LOG_BYTES: u64 = 4000;
/// What is kept of all that it prints for one point.
const PRINTED_BYTES: u64 = 8 << 20;

pub(crate) struct Worker<'a> {
    shared: &'a Shared<'a>,
    recipe: &'a Recipe<'a>,
    pub(super) station: &'a Station,
    pub(crate) group: Group,
    process: Child,
    is_alive: bool,
    versions: Map<String, Value>,
    /// Of the job that it has, or had last.
    pub(super) judgement: Judgement,
    pub(super) anatomy: Option<Anatomy>,
    /// For how long it has been stopped, or has waited for the device, in its steps.
    pub(super) kept_waiting: Duration,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Reply<T> {
    Failed {
        failed: Failure,
        is_usable: bool,
        judgement: Option<Judgement>,
    },
    /// In the middle of a step, it wants the device for itself, or no longer does.
    Hold {
        hold: bool,
    },
    Done {
        done: T,
    },
}

impl<'a> Worker<'a> {
    /// The process ends with the thread that calls this.
    pub(crate) fn launch(
        shared: &'a Shared<'a>,
        station: &'a Station,
        recipe: &'a Recipe<'a>,
    ) -> Result<Worker<'a>, Error> {
        let process = Child::conversing(&mut recipe.command(shared, station));
        let process = process.map_err(|error| refusal(shared, station, recipe, error))?;
        let (group, (versions, judgement, anatomy, kept_waiting)) = (process.group(), Default::default());
        station.join(group);
        let mut worker = Worker {
            shared,
            recipe,
            station,
            group,
            process,
            is_alive: true,
            versions,
            judgement,
            anatomy,
            kept_waiting,
        };
        worker.send("start", recipe.greeting.clone());
        Ok(worker)
    }

    /// Waits until it has started.
    pub(crate) fn ready(mut self) -> Result<Worker<'a>, Error> {
        let Worker { shared, station, recipe, .. } = self;
        let mut starts = 1;
        loop {
            match self.reply("start", START_TIMEOUT) {
                Ok(versions) => {
                    self.versions = versions;
                    return Ok(self);
                }
                Err(failure) if failure.category == "crash" && starts < STARTS => starts += 1,
                Err(failure) => return Err(refusal(shared, station, recipe, failure.reason)),
            }
            self = Worker::launch(shared, station, recipe)?;
        }
    }

    pub(crate) fn settings(&self) -> &'a Settings {
        self.recipe.settings
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.is_alive
    }

    pub(crate) fn machine(&self) -> Map<String, Value> {
        self.station.machine().into_iter().chain(self.versions.clone()).collect()
    }

    /// What it has printed since this was last called.
    pub(crate) fn printed(&mut self) -> String {
        self.process.log_news(PRINTED_BYTES)
    }

    /// After a failure that the process may not have survived, it is gone when this returns.
    pub(crate) fn ask<T: DeserializeOwned>(&mut self, step: &str, request: Value) -> Result<T, Failure> {
        self.send(step, request);
        self.reply(step, self.settings().timeout)
    }

    fn send(&mut self, step: &str, request: Value) {
        self.process.send(&recanon_ir::json::to_line(&json!({step: request})));
    }

    fn reply<T: DeserializeOwned>(&mut self, step: &str, timeout: Duration) -> Result<T, Failure> {
        let Worker { shared, station, group, .. } = *self;
        let (is_over, has_stopped) = (|| shared.is_over(), || station.has_stopped(group));
        let mut limit = Limit::of(timeout).or_until(&is_over).except_while(&has_stopped);
        let mut hold: Option<Quiet> = None;
        let failure = loop {
            let quiet_before = station.quiet_time();
            let reply = self.process.receive(&mut limit, |line| serde_json::from_str(line).ok());
            if hold.take().is_none() {
                self.kept_waiting += station.quiet_time() - quiet_before;
            }
            let log = || self.process.log_tail(LOG_BYTES).trim().into();
            match reply {
                Ok(Reply::Done { done }) => return Ok(done),
                Ok(Reply::Hold { hold: false }) => {}
                Ok(Reply::Hold { hold: true }) => {
                    let asked = Instant::now();
                    hold = (!station.is_quiet_for(group)).then(|| station.quiet_for_trial(group));
                    self.kept_waiting += asked.elapsed();
                    self.send("was_idle", hold.as_ref().is_some_and(|quiet| quiet.was_idle).into());
                }
                Ok(Reply::Failed { failed, is_usable, judgement }) => {
                    self.judgement = judgement.unwrap_or_default();
                    if is_usable {
                        return Err(failed);
                    }
                    break failed;
                }
                Err(Ending::Exited(exit)) => break of_death(exit, log()),
                Err(Ending::Cancelled) => break Failure::new("error", "it was cancelled"),
                Err(Ending::TimedOut) => {
                    let reason = format!("the step `{step}` took more than {} s", timeout.as_secs_f64());
                    break Failure { error: log(), ..Failure::new("timeout", reason) };
                }
            }
        };
        self.end();
        Err(failure)
    }

    pub(crate) fn end(&mut self) {
        if std::mem::take(&mut self.is_alive) {
            self.station.leave(self.group);
            self.process.kill();
        }
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

fn refusal(shared: &Shared, station: &Station, recipe: &Recipe, cause: impl std::fmt::Display) -> Error {
    let command = recipe.command(shared, station);
    Error::Worker(format!("could not start a worker with {}: {cause}", command.get_program().display()))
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
