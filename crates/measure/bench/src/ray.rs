//! Runs jobs on a Ray cluster. `python/recanon/_bench/cluster.py` cuts them into batches, and each task serves one
//! with [`Local`].

use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use recanon_os::{Child, Ending, Limit};
use recanon_sweep::{Failure, Outcome};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::contest::{Bout, Contest, Score};
use crate::scripts::Scripts;
use crate::{Error, Job, Local, Report, Settings};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const SHUTDOWN: Duration = Duration::from_secs(20);
/// Enough of the driver's standard error to hold its last line.
const LOG_BYTES: u64 = 4000;

#[derive(Deserialize)]
struct Batch {
    version: String,
    settings: Option<Settings>,
    contest: Option<Contest>,
    jobs: Value,
    python: PathBuf,
    cores: usize,
    workers: Option<usize>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Delivery<R> {
    /// Its task has died too often.
    Lost {
        job: usize,
        lost: Failure,
    },
    Made(R),
}

/// As [`Local::run`], on the cluster at `RAY_ADDRESS`, or else on a private Ray on this machine. `local` gives the
/// interpreter that has Ray, and the workers for each task. Nodes run its binary if they have it, else their `recanon`.
///
/// # Errors
/// If Ray is not installed, or the cluster cannot be reached or lacks the device.
pub fn run_on_ray(
    local: &Local,
    settings: &Settings,
    jobs: &[Job],
    cancelled: &AtomicBool,
    receive: &mut dyn FnMut(Report),
) -> Result<(), Error> {
    let request = json!({"settings": settings, "device": settings.device, "jobs": jobs});
    drive(local, request, cancelled, &mut |delivery| match delivery {
        Delivery::Made(report) => receive(report),
        Delivery::Lost { job, lost } => {
            let (machine, judgement) = Default::default();
            receive(Report { job, outcome: Outcome::Failed(lost), machine, judgement, anatomy: None });
        }
    })
}

pub(crate) fn hold_on_ray(
    local: &Local,
    contest: &Contest,
    bouts: &[Bout],
    cancelled: &AtomicBool,
    receive: &mut dyn FnMut(Score),
) -> Result<(), Error> {
    let request = json!({"contest": contest, "device": contest.settings[0].device, "jobs": bouts});
    drive(local, request, cancelled, &mut |delivery| match delivery {
        Delivery::Made(score) => receive(score),
        Delivery::Lost { job, lost } => receive(Score::lost(job, lost)),
    })
}

fn drive<R: DeserializeOwned>(
    local: &Local,
    mut request: Value,
    cancelled: &AtomicBool,
    receive: &mut dyn FnMut(Delivery<R>),
) -> Result<(), Error> {
    let scripts = Scripts::unpack()?;
    let mut command = scripts.cluster(&local.python);
    if std::env::var_os("RAY_ADDRESS").is_none_or(|address| address.is_empty()) {
        // Despite its name, this keeps Ray on loopback on every system. It is read when Ray is imported.
        command.env("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0");
    }
    let python = local.python.display();
    let mut driver = Child::conversing(&mut command)
        .map_err(|error| Error::Ray(format!("could not run {python}: {error}")))?;
    (request["version"], request["workers"]) = (VERSION.into(), local.workers.into());
    request["binary"] = local.binary.to_string_lossy().into();
    driver.send(&recanon_ir::json::to_line(&request));
    let is_cancelled = || cancelled.load(SeqCst);
    let read = |line: &str| serde_json::from_str(line).ok();
    for _ in request["jobs"].as_array().into_iter().flatten().take_while(|_| !is_cancelled()) {
        match driver.receive(Limit::of(Duration::MAX).or_until(&is_cancelled), read) {
            Ok(report) => receive(report),
            Err(Ending::Exited(_)) => {
                let log = driver.log_tail(LOG_BYTES);
                return Err(Error::Ray(match log.trim().lines().next_back().unwrap_or("it was killed") {
                    cause if cause.contains("No module named 'ray'") => {
                        format!("{python} has no Ray; install it with `pip install 'recanon[ray]'`")
                    }
                    cause => format!("Ray stopped: {cause}"),
                }));
            }
            Err(_) => break,
        }
    }
    driver.finish(SHUTDOWN);
    Ok(())
}

/// Reads a batch from the first line of `input`, and writes a line for each report. It stops when `input` ends.
///
/// # Errors
/// As [`Local::run`], or if the batch comes from another version.
pub fn serve_batch(mut input: impl BufRead + Send + 'static, mut output: impl Write) -> Result<(), Error> {
    let mut line = String::new();
    input.read_line(&mut line)?;
    let batch: Batch = recanon_ir::json::from_str(&line).map_err(io::Error::other)?;
    if batch.version != VERSION {
        return Err(Error::Ray(format!("this node has recanon {VERSION}, not {}", batch.version)));
    }
    let cancelled = Arc::new(AtomicBool::new(false));
    let orphaned = Arc::clone(&cancelled);
    std::thread::spawn(move || {
        _ = io::copy(&mut input, &mut io::sink());
        orphaned.store(true, SeqCst);
    });
    let local = Local { workers: batch.workers, ..Local::new(batch.python, batch.cores) };
    let mut say = |line: Value| _ = writeln!(output, "{line}").and_then(|()| output.flush());
    if let Some(contest) = &batch.contest {
        let bouts: Vec<Bout> = serde_json::from_value(batch.jobs).map_err(io::Error::other)?;
        return contest.hold_here(&local, &bouts, &cancelled, &mut |score| say(json!(score)));
    }
    let jobs: Vec<Job> = serde_json::from_value(batch.jobs).map_err(io::Error::other)?;
    let settings = batch.settings.ok_or_else(|| io::Error::other("the batch has no settings"))?;
    local.run(&settings, &jobs, &cancelled, &mut |report| say(json!(report)))
}
