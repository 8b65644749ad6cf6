use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crossbeam_channel::Sender;

use super::Local;
use super::station::Station;
use crate::Error;
use crate::scripts::Scripts;

/// What all the threads of a run share.
pub(crate) struct Shared<'a> {
    pub(super) local: &'a Local,
    pub(crate) scripts: Scripts,
    cancelled: &'a AtomicBool,
    aborted: AtomicBool,
}

impl<'a> Shared<'a> {
    pub(crate) fn new(local: &'a Local, cancelled: &'a AtomicBool) -> Result<Shared<'a>, Error> {
        Ok(Shared { local, scripts: Scripts::unpack()?, cancelled, aborted: false.into() })
    }

    pub(crate) fn is_over(&self) -> bool {
        self.cancelled.load(SeqCst) || self.aborted.load(SeqCst)
    }

    /// Has `each` threads for every station `work`, until they have sent one result for each of `jobs`, or an error.
    pub(crate) fn spread<R: Send>(
        &self,
        (stations, each): (&[Station], usize),
        jobs: usize,
        work: impl Fn(&Station, &Sender<Result<R, Error>>) + Sync,
        receive: &mut dyn FnMut(R),
    ) -> Result<(), Error> {
        std::thread::scope(|scope| {
            let (sender, results) = crossbeam_channel::unbounded();
            for station in stations.iter().cycle().take(jobs.min(each.max(1).saturating_mul(stations.len())))
            {
                let (sender, work) = (sender.clone(), &work);
                scope.spawn(move || work(station, &sender));
            }
            drop(sender);
            // Once every job has ended, workers that are still starting are not waited for.
            let ended = results.iter().take(jobs).try_for_each(|result| result.map(&mut *receive));
            self.aborted.store(true, SeqCst);
            ended
        })
    }
}
