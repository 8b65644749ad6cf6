//! Hands jobs to a thread for each worker process.

use std::cmp::Reverse;
use std::sync::atomic::AtomicBool;

use crossbeam_channel::{Receiver, Sender};
use recanon_sweep::Outcome;

use super::Local;
use super::command::Recipe;
use super::halves::{Halves, Portion};
use super::shared::Shared;
use super::station::Station;
use super::worker::{JOBS_PER_WORKER, Worker};
use crate::{Device, Error, Job, Report, Settings};

/// What a worker takes with PyTorch and Inductor loaded, on the host and on its GPU, with room for its tensors.
const HOST_BYTES_PER_WORKER: u64 = 2 << 30;
const GPU_BYTES_PER_WORKER: u64 = 4 << 30;

impl Local {
    /// Gives `receive` a report on each job as it ends. Once `cancelled` is set, jobs under way get none.
    ///
    /// # Errors
    /// If a device cannot be opened or a worker cannot start.
    pub fn run(
        &self,
        settings: &Settings,
        jobs: &[Job],
        cancelled: &AtomicBool,
        receive: &mut dyn FnMut(Report),
    ) -> Result<(), Error> {
        let (stations, shared) = (self.stations(settings.device)?, Shared::new(self, cancelled)?);
        // A long compile that started last would end last by far.
        let mut order = Vec::from_iter(jobs.iter().enumerate());
        order.sort_by_key(|(_, job)| Reverse(job.length()));
        let (sender, queue) = crossbeam_channel::unbounded();
        let (each, recipe, halves) =
            (self.threads(&stations, 1, 1), Recipe::of_sweep(settings), Halves::default());
        // Both times of a point must be of one device.
        let halved = if settings.tuned && stations.len() == 1 { each / 3 } else { 0 };
        for (rank, (position, job)) in order.into_iter().enumerate() {
            let portions =
                if rank < halved { &[Portion::Tuned, Portion::Plain][..] } else { &[Portion::Whole] };
            portions.iter().for_each(|&portion| _ = sender.send((position, job, portion)));
        }
        let work =
            |station: &Station, reports: &_| work(&shared, station, &recipe, (&queue, &halves), reports);
        shared.spread((&stations, each), queue.len(), work, &mut |it: Option<Report>| {
            it.into_iter().for_each(&mut *receive)
        })
    }

    pub(crate) fn stations(&self, device: Device) -> Result<Vec<Station>, Error> {
        match device {
            Device::Cpu => Ok(vec![Station::of_cpu()]),
            Device::Cuda => self.gpus.iter().map(|&gpu| Station::of_gpu(gpu)).collect(),
        }
    }

    /// For each station, if a thread has so many `workers`, of which some are `busy` at a time.
    pub(crate) fn threads(&self, stations: &[Station], workers: usize, busy: usize) -> usize {
        if let Some(asked) = self.workers {
            return asked / workers;
        }
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        let free =
            system.available_memory().min(system.cgroup_limits().map_or(u64::MAX, |it| it.total_memory));
        let in_all = (self.cores / busy).min((free / HOST_BYTES_PER_WORKER) as usize / workers);
        let gpus = stations.iter().filter_map(Station::gpu_bytes);
        gpus.map(|bytes| (bytes / GPU_BYTES_PER_WORKER) as usize / workers)
            .fold(in_all / stations.len().max(1), usize::min)
    }
}

fn work(
    shared: &Shared,
    station: &Station,
    recipe: &Recipe,
    (queue, halves): (&Receiver<(usize, &Job, Portion)>, &Halves),
    reports: &Sender<Result<Option<Report>, Error>>,
) {
    while !shared.is_over() && !queue.is_empty() {
        let mut worker = match Worker::launch(shared, station, recipe).and_then(Worker::ready) {
            Ok(worker) => worker,
            Err(_) if shared.is_over() => return,
            Err(error) => return drop(reports.send(Err(error))),
        };
        for (position, job, portion) in queue.try_iter().take(JOBS_PER_WORKER) {
            let measured = match portion {
                Portion::Whole => worker.measure(job, recipe.settings.verify),
                Portion::Plain => worker.measure_once(job, recipe.settings.verify),
                Portion::Tuned => worker.measure_once(&job.tuned(), recipe.settings.verify),
            };
            let (outcome, machine) = match measured {
                Ok(measurement) => (Outcome::Measured(measurement), worker.machine()),
                Err(_) if shared.is_over() => return,
                Err(failure) => (Outcome::Failed(failure), Default::default()),
            };
            let judgement = std::mem::take(&mut worker.judgement);
            let report =
                Report { job: position, outcome, machine, judgement, anatomy: worker.anatomy.take() };
            _ = reports.send(Ok(halves.join(portion, report)));
            if !worker.is_alive() {
                break;
            }
        }
    }
}
