//! Which jobs a sweep's points come down to.

use std::collections::HashMap;

use recanon_sweep::{Failure, Place};

use crate::Job;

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
