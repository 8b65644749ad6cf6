//! One side's worker in one thread, which is started when it is first needed.

use recanon_sweep::Failure;
use serde::Deserialize;
use serde_json::json;

use super::terms::{Entrant, Stamps, Survey, Written};
use crate::local::{JOBS_PER_WORKER, Recipe, Shared, Station, Worker};
use crate::{Error, Job};

pub(super) struct Corner<'a> {
    name: &'static str,
    place: (&'a Shared<'a>, &'a Station, &'a Recipe<'a>),
    pub(super) worker: Option<Worker<'a>>,
    pub(super) survey: Survey,
    is_survey_new: bool,
    /// What workers that have ended had printed.
    log: String,
    jobs: usize,
}

#[derive(Deserialize)]
struct Code {
    #[serde(flatten)]
    written: Written,
    files: Stamps,
}

impl<'a> Corner<'a> {
    pub(super) fn new(
        name: &'static str,
        place: (&'a Shared<'a>, &'a Station, &'a Recipe<'a>),
        known: Option<Survey>,
    ) -> Corner<'a> {
        let survey = known.unwrap_or_default();
        Corner { name, place, worker: None, survey, is_survey_new: false, log: String::new(), jobs: 0 }
    }

    pub(super) fn dismiss(&mut self) {
        self.log.extend(self.worker.take().map(|mut worker| worker.printed()));
        self.jobs = 0;
    }

    /// Gives each corner that is `needed` a living worker. They start at the same time.
    pub(super) fn man(corners: &mut [Corner<'a>; 2], needed: [bool; 2]) -> Result<(), Error> {
        let mut launched = Vec::new();
        for (corner, _) in corners.iter_mut().zip(needed).filter(|(_, is_needed)| *is_needed) {
            // Writing code leaves little behind.
            if corner.jobs >= 4 * JOBS_PER_WORKER || !corner.worker.as_ref().is_some_and(Worker::is_alive) {
                corner.dismiss();
                let (shared, station, recipe) = corner.place;
                launched.push((corner, Worker::launch(shared, station, recipe)));
            }
        }
        for (corner, worker) in launched {
            let refused = |cause: String| Error::Worker(format!("the {}: {cause}", corner.name));
            let mut worker = worker.and_then(Worker::ready).map_err(|error| refused(error.to_string()))?;
            let facts = worker.ask("facts", json!({})).map_err(|failure| refused(failure.reason))?;
            (corner.survey, corner.is_survey_new) = (Survey { facts, machine: worker.machine() }, true);
            corner.worker = Some(worker);
        }
        Ok(())
    }

    /// For a point that it is to compile in full.
    pub(super) fn runner(&mut self) -> Result<&mut Worker<'a>, Failure> {
        self.jobs += 4;
        self.worker.as_mut().ok_or_else(|| Failure::new("crash", "the worker has gone"))
    }

    pub(super) fn write(&mut self, job: &Job, entrant: &mut Entrant) {
        let Some(worker) = &mut self.worker else { return };
        self.jobs += 1;
        let is_tuned = worker.settings().tuned;
        let mut code = |job: &Job| {
            let Code { written, files } = worker.ask("code", job.program.clone())?;
            entrant.files.extend(files);
            Ok(written)
        };
        let written = code(job).and_then(|mut plain: Written| {
            if is_tuned {
                let tuned = code(&job.tuned()).map_err(Failure::of_tuning)?;
                plain.text = format!("{}with coordinate descent:\n{}", plain.text, tuned.text);
                plain.uses.extend(tuned.uses);
            }
            Ok(plain)
        });
        (entrant.written, entrant.failure) = (written.clone().ok(), written.err());
    }

    /// Adds what has come up since the last point.
    pub(super) fn tell(&mut self, entrant: &mut Entrant) {
        entrant.log.extend(
            [std::mem::take(&mut self.log)].into_iter().chain(self.worker.as_mut().map(Worker::printed)),
        );
        if std::mem::take(&mut self.is_survey_new) {
            entrant.survey = Some(self.survey.clone());
        }
    }
}
