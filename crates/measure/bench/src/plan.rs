//! Which jobs a sweep's points come down to, and saving their results as they come.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rayon::prelude::*;
use recanon_corpus::{Chosen, Corpus, WholeGraph};
use recanon_gpu::timing::METHOD;
use recanon_sweep::{Failure, Finished, Outcome, Place, Run};
use serde_json::json;

use crate::contest::{Bout, Contest, Score};
use crate::local::Station;
use crate::ray::hold_on_ray;
use crate::scripts::MODULES;
use crate::{Backend, Device, Error, Job, Local, Report, Settings, run_on_ray};

/// One job for all the points that are equal.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Plan<'a> {
    /// In the order of their first points.
    pub jobs: Vec<Job>,
    /// For each job, the points that it stands for.
    pub places: Vec<Vec<&'a Place>>,
    /// The points that have no job, and why.
    pub refused: Vec<(&'a Place, Failure)>,
}

/// Where the workers run.
#[derive(Clone, Copy, Debug)]
pub enum Executor<'a> {
    /// On this machine.
    Local(&'a Local),
    /// As [`run_on_ray`] has it.
    Ray(&'a Local),
}

impl Executor<'_> {
    /// Gives `receive` a score for each bout as it ends. Once `cancelled` is set, those under way get none.
    ///
    /// # Errors
    /// As [`Local::run`] and [`run_on_ray`].
    pub fn hold(
        self,
        contest: &Contest,
        bouts: &[Bout],
        cancelled: &AtomicBool,
        receive: &mut dyn FnMut(Score),
    ) -> Result<(), Error> {
        match self {
            _ if bouts.is_empty() => Ok(()),
            Executor::Local(local) => contest.hold_here(local, bouts, cancelled, receive),
            Executor::Ray(local) => hold_on_ray(local, contest, bouts, cancelled, receive),
        }
    }

    /// A digest of the interpreter, the hardware and the workers' own code.
    ///
    /// # Errors
    /// If a device cannot be opened.
    pub fn fingerprint(self, device: Device) -> Result<String, Error> {
        let (Executor::Local(local) | Executor::Ray(local)) = self;
        let stations = if matches!(self, Executor::Local(_)) { local.stations(device)? } else { Vec::new() };
        let names = Vec::from_iter(stations.iter().map(Station::name));
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let names = (names, status.lines().find(|line| line.starts_with("Cpus_allowed:")));
        let all =
            json!([local.python.to_string_lossy(), names, sysinfo::System::host_name(), MODULES, METHOD]);
        Ok(blake3::hash(all.to_string().as_bytes()).to_string())
    }
}

impl<'a> Plan<'a> {
    /// For those of the `chosen` points that `run`, which has selected them all, is still to measure.
    pub fn new(chosen: &'a [Chosen], run: &Run, settings: &Settings) -> Plan<'a> {
        let job = |point: &Chosen| match Job::of(point, settings) {
            _ if let Some(form) = &point.dynamic => {
                Ok(Job::of_standalone(&point.place.name(), form, settings))
            }
            job if settings.backend == Backend::Oracle => {
                let oracle =
                    point.oracle().ok_or_else(|| Failure::new("unsupported", "there is no oracle.py"))?;
                Ok(job.with_oracle(oracle, &point.place.point))
            }
            job => Ok(job),
        };
        let made: Vec<_> =
            run.to_measure().par_iter().map(|&at| (&chosen[at].place, job(&chosen[at]))).collect();
        made.into_iter().collect()
    }

    /// For whole graphs of `corpus`.
    pub fn of_graphs(graphs: &[&'a WholeGraph], corpus: &Corpus, settings: &Settings) -> Plan<'a> {
        let made: Vec<_> =
            graphs.par_iter().map(|it| (&it.place, Job::of_graph(it, corpus, settings))).collect();
        made.into_iter().collect()
    }

    /// Measures the jobs into `run`, and shows `observe` each outcome with its points. Once `cancelled` is set, the
    /// run ends unfinished.
    ///
    /// # Errors
    /// As [`Local::run`] and [`run_on_ray`], or if a result cannot be saved, which sets `cancelled`.
    pub fn measure(
        &self,
        mut run: Run,
        executor: Executor,
        settings: &Settings,
        cancelled: &AtomicBool,
        mut observe: impl FnMut(&[&Place], &Outcome),
    ) -> Result<Finished, Error> {
        for (place, failure) in &self.refused {
            run.record(&[place], &Outcome::Failed(failure.clone()));
        }
        let mut unsaved = None;
        let mut receive = |Report { job, outcome, machine, .. }| {
            observe(&self.places[job], &outcome);
            run.add_machine(machine);
            run.record(&self.places[job], &outcome);
            if let Err(error) = run.save() {
                unsaved.get_or_insert(error);
                cancelled.store(true, SeqCst);
            }
        };
        let ran = match executor {
            _ if self.jobs.is_empty() => Ok(()),
            Executor::Local(local) => local.run(settings, &self.jobs, cancelled, &mut receive),
            Executor::Ray(local) => run_on_ray(local, settings, &self.jobs, cancelled, &mut receive),
        };
        if let Some(error) = ran.err().or(unsaved.map(Error::Unsaved)) {
            run.abandon();
            return Err(error);
        }
        Ok(run.finish()?)
    }
}

impl<'a> FromIterator<(&'a Place, Result<Job, Failure>)> for Plan<'a> {
    fn from_iter<I: IntoIterator<Item = (&'a Place, Result<Job, Failure>)>>(points: I) -> Plan<'a> {
        let (mut plan, mut known) = (Plan::default(), HashMap::new());
        for (place, job) in points {
            match job {
                Ok(job) => {
                    let position = *known.entry(job.identity()).or_insert_with(|| {
                        plan.jobs.push(job);
                        plan.places.push(Vec::new());
                        plan.jobs.len() - 1
                    });
                    plan.places[position].push(place);
                }
                Err(failure) => plan.refused.push((place, failure)),
            }
        }
        plan
    }
}
