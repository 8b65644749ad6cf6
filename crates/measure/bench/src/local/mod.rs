//! Runs jobs on this machine, with a thread for each worker process.

mod command;
mod station;
mod worker;

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use crossbeam_channel::Sender;
use recanon_sweep::Outcome;

use self::station::Station;
use self::worker::Worker;
use crate::scripts::Scripts;
use crate::{Device, Error, Job, Report, Settings};

/// What a worker takes with PyTorch and Inductor loaded, on the host and on its GPU, with room for its tensors.
const HOST_BYTES_PER_WORKER: u64 = 2 << 30;
const GPU_BYTES_PER_WORKER: u64 = 4 << 30;

/// Every compiled program stays loaded, so a worker is replaced after so many.
const JOBS_PER_WORKER: usize = 256;

/// The part of this machine that a sweep may use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Local {
    /// An interpreter that has PyTorch.
    pub python: PathBuf,
    /// The `recanon` command, for [`Backend::Native`](crate::Backend::Native). By default the running program.
    pub binary: PathBuf,
    /// The cores for compiling.
    pub cores: usize,
    /// By ordinal. Unused on the CPU.
    pub gpus: Vec<u32>,
    /// For each device. By default one for each core, as far as memory allows.
    pub workers: Option<usize>,
}

/// What all the threads of a sweep share.
struct Shared<'a> {
    settings: &'a Settings,
    jobs: &'a [Job],
    /// Positions among the jobs, in the order in which they are taken.
    order: Vec<usize>,
    next_job: AtomicUsize,
    local: &'a Local,
    scripts: Scripts,
    cancelled: &'a AtomicBool,
    aborted: AtomicBool,
}

impl Shared<'_> {
    fn is_over(&self) -> bool {
        self.cancelled.load(SeqCst) || self.aborted.load(SeqCst)
    }
}

impl Local {
    /// On GPU 0, if the device is a GPU.
    pub fn new(python: PathBuf, cores: usize) -> Local {
        let binary = std::env::current_exe().unwrap_or_else(|_| "recanon".into());
        Local { python, binary, cores, gpus: vec![0], workers: None }
    }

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
