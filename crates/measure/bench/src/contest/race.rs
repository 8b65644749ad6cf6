//! One point on two workers, which share a turn on the device and its inputs.

use recanon_sweep::{Difference, Failure, Measurement, Numerics};
use serde::Deserialize;
use serde_json::json;

use super::difference;
use crate::Job;
use crate::judgement::TRIALS;
use crate::local::{Loan, Prepared, Ran, Station, Trials, Worker};
use crate::outcome::rounded;

const BASE: usize = 0;
const HEAD: usize = 1;

/// What is done besides the timing.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) is_judged: bool,
    /// Whether what the base has found in tuning a kernel holds for the head, if that has the same one.
    pub(super) shares_trials: bool,
}

pub(super) struct Heat {
    pub(super) measured: [Measurement; 2],
    pub(super) difference: Difference,
    pub(super) numerics: Numerics,
    pub(super) fault: Option<String>,
}

/// The side that has failed, and how.
pub(super) type Fall = (usize, Failure);

#[derive(Deserialize)]
struct Ended {
    copy_rounds: Vec<Vec<f64>>,
}

/// Does something with each of two at the same time.
pub(super) fn at_once<A: Send, T: Send>([base, head]: [A; 2], step: impl Fn(A) -> T + Sync) -> [T; 2] {
    std::thread::scope(|scope| {
        let head = scope.spawn(|| step(head));
        [step(base), head.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))]
    })
}

pub(super) fn run(
    mut workers: [&mut Worker; 2],
    station: &Station,
    job: &Job,
    plan: Plan,
) -> Result<Heat, Fall> {
    let [base, head] = at_once(workers.each_mut(), |worker| {
        let compiled = worker.compile(job)?;
        // Otherwise the judge would load its kernels while the others wait for the turn.
        if plan.is_judged && station.gpu_bytes().is_some() {
            worker.ask::<()>("warm_judge", json!({}))?;
        }
        Ok(compiled)
    });
    let mut compiled = [base.map_err(by(BASE))?, head.map_err(by(HEAD))?];
    let _room = workers[BASE].room_to_tune(job, 2);
    let mut trials = Trials::new();
    for side in [BASE, HEAD] {
        let found = workers[side].tune(job, &mut compiled[side], &trials).map_err(by(side))?;
        trials = if plan.shares_trials { found } else { trials };
    }
    let loan = Loan::of(station, job, workers[BASE].settings().seed).map_err(by(BASE))?;
    let mut turn = Turn { workers, station, loan, job };
    let heat = turn.take(&compiled, plan);
    if heat.is_err() {
        // Neither may keep the inputs mapped.
        for worker in turn.workers.iter_mut().filter(|worker| worker.is_alive()) {
            _ = worker.ask::<Ended>("end", json!({"copy_bytes": null}));
        }
    }
    heat
}

fn by(side: usize) -> impl Fn(Failure) -> Fall {
    move |failure| (side, failure)
}

struct Turn<'a, 'w> {
    workers: [&'a mut Worker<'w>; 2],
    station: &'a Station,
    loan: Loan<'a>,
    job: &'a Job,
}

impl Turn<'_, '_> {
    fn ask<T: serde::de::DeserializeOwned>(
        &mut self,
        side: usize,
        step: &str,
        request: serde_json::Value,
    ) -> Result<T, Fall> {
        self.workers[side].ask(step, request).map_err(by(side))
    }

    /// Gives the inputs the values of one of the judge's trials. Those of the first are timed.
    fn refill(&mut self, trial: u64) -> Result<serde_json::Value, Fall> {
        let settings = self.workers[BASE].settings();
        let seed = if trial == 0 { settings.seed } else { settings.judge_seed.wrapping_add(trial) };
        self.loan.refill(seed).map_err(by(BASE))?;
        Ok(json!({"trial": trial, "seed": seed}))
    }

    fn take(&mut self, compiled: &[Prepared; 2], plan: Plan) -> Result<Heat, Fall> {
        let first_runs = self.run_first(plan)?;
        let peaks: [u64; 2] = [self.ask(BASE, "peak", json!({}))?, self.ask(HEAD, "peak", json!({}))?];
        let (numerics, fault) = if plan.is_judged { self.judge()? } else { (Numerics::Same, None) };
        self.refill(0)?;

        let (device, groups) =
            (self.workers[BASE].settings().device, self.workers.each_ref().map(|it| it.group));
        let quiet = self.station.quiet_for_race(groups[BASE]);
        let mut rounds: [Vec<Vec<f64>>; 2] = Default::default();
        let difference = loop {
            // Neither side is always the first.
            for side in [BASE, HEAD, HEAD, BASE] {
                quiet.pass_to(groups[side]);
                rounds[side].push(self.ask(side, "round", json!({}))?);
            }
            if let Some(difference) = difference::of(device, &rounds[BASE], &rounds[HEAD]) {
                break difference;
            }
        };
        quiet.pass_to(groups[HEAD]);
        self.ask::<Ended>(HEAD, "end", json!({"copy_bytes": null}))?;
        quiet.pass_to(groups[BASE]);
        let Ended { copy_rounds } = self.ask(BASE, "end", json!({"copy_bytes": self.job.bytes}))?;
        let measured = |side: usize| {
            let measured =
                compiled[side].measurement(self.job, &first_runs[side], (&rounds[side], &copy_rounds));
            measured.map(|it| Measurement { peak_bytes: Some(peaks[side]), ..it }).map_err(by(side))
        };
        let (base, mut head) = (measured(BASE)?, measured(HEAD)?);
        // Its own median would have the drift that the pairs take out.
        head.rescale(rounded(base.compiled_us + difference.difference_us));
        head.gap_default =
            head.gap_default.and(head.memcopy_sol_us).map(|copy_us| rounded(head.compiled_us / copy_us));
        Ok(Heat { measured: [base, head], difference, numerics, fault })
    }

    /// In which kernels are tuned.
    fn run_first(&mut self, plan: Plan) -> Result<[Ran; 2], Fall> {
        let quiet = self.station.gpu_bytes().map(|_| self.station.quiet_for_race(self.workers[BASE].group));
        let is_awake = quiet.as_ref().is_some_and(|quiet| !quiet.was_idle);
        let mut base: Ran = self.ask(BASE, "run", self.loan.to_race(is_awake, &Trials::new()))?;
        base.trials.retain(|_, _| plan.shares_trials);
        self.refill(0)?;
        quiet.iter().for_each(|quiet| quiet.pass_to(self.workers[HEAD].group));
        let head = self.ask(HEAD, "run", self.loan.to_race(true, &base.trials))?;
        Ok([base, head])
    }

    /// A head that is wrong where the base is not has failed.
    fn judge(&mut self) -> Result<(Numerics, Option<String>), Fall> {
        let is_identical = self.is_identical()?;
        let Some(fault) = self.fault_of(HEAD)? else {
            return Ok((if is_identical { Numerics::Same } else { Numerics::Within }, None));
        };
        let is_wrong = |fault: &Failure| fault.category == "verification";
        let reason = if !is_wrong(&fault) {
            fault.reason
        } else if self.fault_of(BASE)?.is_some_and(|it| is_wrong(&it)) {
            format!("{}; the base is wrong too", fault.reason)
        } else {
            return Err((HEAD, fault));
        };
        Ok((if is_identical { Numerics::Same } else { Numerics::Unjudged }, Some(reason)))
    }

    fn is_identical(&mut self) -> Result<bool, Fall> {
        for trial in 0..TRIALS {
            let mut bits =
                |side| self.refill(trial).and_then(|request| self.ask::<String>(side, "bits", request));
            if bits(BASE)? != bits(HEAD)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn fault_of(&mut self, side: usize) -> Result<Option<Failure>, Fall> {
        for trial in 0..TRIALS {
            let request = self.refill(trial)?;
            if let Some(fault) = self.ask(side, "fault", request)? {
                return Ok(Some(fault));
            }
        }
        Ok(None)
    }
}
