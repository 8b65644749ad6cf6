//! A tuned sweep ends with its longest compile, so its longest jobs are measured by two workers at once.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use recanon_sweep::{Failure, Outcome};

use crate::Report;

/// What a worker measures of a job.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Portion {
    Whole,
    Plain,
    Tuned,
}

/// The reports that wait for their other halves, by job.
#[derive(Default)]
pub(super) struct Halves(Mutex<HashMap<usize, Report>>);

impl Halves {
    /// That on the whole job, once there is one.
    pub(super) fn join(&self, portion: Portion, report: Report) -> Option<Report> {
        let mut waiting = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (plain, tuned) = match (portion, waiting.remove(&report.job)) {
            (Portion::Whole, _) => return Some(report),
            (Portion::Plain, Some(other)) => (report, other),
            (Portion::Tuned, Some(other)) => (other, report),
            (_, None) => return waiting.insert(report.job, report),
        };
        let outcome = match (plain.outcome, tuned.outcome) {
            (Outcome::Measured(mut measured), Outcome::Measured(tuned)) => {
                measured.coord_descent = Some(tuned.into());
                Outcome::Measured(measured)
            }
            (Outcome::Measured(_), Outcome::Failed(failure)) => Outcome::Failed(Failure::of_tuning(failure)),
            (outcome, _) => return Some(Report { outcome, ..plain }),
        };
        Some(Report { outcome, ..tuned })
    }
}
