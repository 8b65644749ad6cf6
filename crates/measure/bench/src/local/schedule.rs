//! Hands jobs to a thread for each worker process.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crossbeam_channel::Sender;
use recanon_sweep::Outcome;

use super::Local;
use super::shared::Shared;
use super::station::Station;
use super::worker::Worker;
use crate::scripts::Scripts;
use crate::{Device, Error, Job, Report, Settings};

/// What a worker takes with PyTorch and Inductor loaded, on the host and on its GPU, with room for its tensors.
const HOST_BYTES_PER_WORKER: u64 = 2 << 30;
const GPU_BYTES_PER_WORKER: u64 = 4 << 30;

/// Every compiled program stays loaded, so a worker is replaced after so many.
const JOBS_PER_WORKER: usize = 256;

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
        let stations = match settings.device {
            Device::Cpu => vec![Station::of_cpu()],
            Device::Cuda => self.gpus.iter().map(|&gpu| Station::of_gpu(gpu)).collect::<Result<_, _>>()?,
        };
        // A long compile that started last would end last by far.
        let mut order = Vec::from_iter(0..jobs.len());
        order.sort_by_key(|&position| Reverse(jobs[position].length()));
        let (scripts, next_job, aborted) = (Scripts::unpack()?, 0.into(), false.into());
        let shared = &Shared { settings, jobs, order, next_job, local: self, scripts, cancelled, aborted };
        let each = self.workers.unwrap_or_else(|| self.default_workers(&stations)).max(1);
        std::thread::scope(|scope| {
            let (sender, reports) = crossbeam_channel::unbounded();
            for station in stations.iter().cycle().take(jobs.len().min(each.saturating_mul(stations.len()))) {
                let sender = sender.clone();
                scope.spawn(move || work(shared, station, &sender));
            }
            drop(sender);
            // Once every job has ended, workers that are still starting are not waited for.
            let ended = reports.iter().take(jobs.len()).try_for_each(|report| report.map(&mut *receive));
            shared.aborted.store(true, SeqCst);
            ended
        })
    }

    fn default_workers(&self, stations: &[Station]) -> usize {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        let free =
            system.available_memory().min(system.cgroup_limits().map_or(u64::MAX, |it| it.total_memory));
        let in_all = self.cores.min((free / HOST_BYTES_PER_WORKER) as usize);
        let gpus = stations.iter().filter_map(Station::gpu_bytes);
        gpus.map(|bytes| (bytes / GPU_BYTES_PER_WORKER) as usize)
            .fold(in_all / stations.len().max(1), usize::min)
    }
}

fn work(shared: &Shared, station: &Station, reports: &Sender<Result<Report, Error>>) {
    while !shared.is_over() && shared.next_job.load(SeqCst) < shared.jobs.len() {
        let mut worker = match Worker::start(shared, station) {
            Ok(worker) => worker,
            Err(_) if shared.is_over() => return,
            Err(error) => return drop(reports.send(Err(error))),
        };
        for _ in 0..JOBS_PER_WORKER {
            let Some(&position) = shared.order.get(shared.next_job.fetch_add(1, SeqCst)) else { return };
            let (outcome, machine) = match worker.measure(&shared.jobs[position]) {
                Ok(measurement) => (Outcome::Measured(measurement), worker.machine()),
                Err(_) if shared.is_over() => return,
                Err(failure) => (Outcome::Failed(failure), Default::default()),
            };
            _ = reports.send(Ok(Report {
                job: position,
                outcome,
                machine,
                judgement: worker.take_judgement(),
            }));
            if !worker.is_alive() {
                break;
            }
        }
    }
}
