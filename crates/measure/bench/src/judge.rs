//! Judging one file's kernel on some points, and timing the right ones beside their peers.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use recanon_sweep::Outcome;
use serde::Serialize;

use crate::{Backend, Error, Job, Judgement, Local, Report, Settings, Verdict};

/// Medians, in microseconds. A peer that cannot run the point has none.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Times {
    /// The file's kernel.
    pub candidate_us: Option<f64>,
    /// `torch.compile` with its default options.
    pub inductor_us: Option<f64>,
    /// recanon's own kernels.
    pub native_us: Option<f64>,
    /// A copy that moves as many bytes.
    pub copy_us: Option<f64>,
    /// Whether the candidate's runs were replays of a CUDA graph. If not, its time includes the host's.
    pub cuda_graph: bool,
    /// For each peer without a time, why not.
    pub missing: Vec<String>,
}

/// What is said of a kernel at one point.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Ruling {
    /// Whether it is right.
    pub verdict: Verdict,
    /// Why not.
    pub reason: Option<String>,
    /// If it raised an error or crashed, the traceback or the end of what it printed.
    pub error: Option<String>,
    /// The evidence.
    #[serde(flatten)]
    pub judgement: Judgement,
    /// Only a right kernel has them.
    pub times: Option<Times>,
}

/// Makes the job of a point, by its position, for a backend's settings.
pub type JobMaker<'a> = &'a dyn Fn(usize, &Settings) -> Job;

impl Local {
    /// Judges the oracles of `count` points, each in a worker that has run no other backend.
    ///
    /// # Errors
    /// As [`Local::run`], or if it is cancelled.
    pub fn judge(
        &self,
        settings: &Settings,
        count: usize,
        job: JobMaker,
        cancelled: &AtomicBool,
    ) -> Result<Vec<Ruling>, Error> {
        let judging = Settings { backend: Backend::Oracle, verify: true, ..settings.clone() };
        let reports = self.reports(&judging, &Vec::from_iter(0..count), job, cancelled)?;
        let right =
            Vec::from_iter((0..count).filter(|&at| Verdict::of(&reports[at].outcome) == Verdict::Right));
        let mut peers = self.time_peers(settings, &right, job, cancelled)?.into_iter();
        let ruling = |Report { outcome, judgement, .. }| {
            let (verdict, mut reason, mut error, mut times) = (Verdict::of(&outcome), None, None, None);
            match outcome {
                Outcome::Measured(it) => {
                    let (candidate_us, copy_us) = (Some(it.compiled_us), it.memcopy_sol_us);
                    times = peers.next().map(|peers| Times {
                        candidate_us,
                        copy_us,
                        cuda_graph: it.cuda_graph,
                        ..peers
                    });
                }
                Outcome::Failed(it) => {
                    let is_ours = ["verification", "unsupported"].contains(&it.category.as_str());
                    (reason, error) =
                        (Some(it.reason), Some(it.error).filter(|text| !is_ours && !text.is_empty()));
                }
            }
            Ruling { verdict, reason, error, judgement, times }
        };
        Ok(reports.into_iter().map(ruling).collect())
    }

    /// The times of Inductor, of native kernels and of a copy, for the points at these positions.
    ///
    /// # Errors
    /// If it is cancelled.
    pub fn time_peers(
        &self,
        settings: &Settings,
        points: &[usize],
        job: JobMaker,
        cancelled: &AtomicBool,
    ) -> Result<Vec<Times>, Error> {
        let mut all = vec![Times::default(); points.len()];
        for (backend, name) in [(Backend::Inductor, "Inductor"), (Backend::Native, "recanon's compiler")] {
            let reports = self.reports(
                &Settings { backend, verify: false, ..settings.clone() },
                points,
                job,
                cancelled,
            );
            for (at, times) in all.iter_mut().enumerate() {
                match reports.as_ref().map(|reports| &reports[at].outcome) {
                    Ok(Outcome::Measured(it)) => {
                        let own = if backend == Backend::Native {
                            &mut times.native_us
                        } else {
                            &mut times.inductor_us
                        };
                        (*own, times.copy_us) = (Some(it.compiled_us), times.copy_us.or(it.memcopy_sol_us));
                    }
                    Ok(Outcome::Failed(failure)) => times.missing.push(format!("{name}: {}", failure.reason)),
                    Err(Error::Cancelled) => return Err(Error::Cancelled),
                    Err(error) => times.missing.push(format!("{name}: {error}")),
                }
            }
        }
        Ok(all)
    }

    /// One for each of `points`, in their order.
    fn reports(
        &self,
        settings: &Settings,
        points: &[usize],
        job: JobMaker,
        cancelled: &AtomicBool,
    ) -> Result<Vec<Report>, Error> {
        let (jobs, mut reports) = (Vec::from_iter(points.iter().map(|&at| job(at, settings))), Vec::new());
        if !jobs.is_empty() {
            self.run(settings, &jobs, cancelled, &mut |report| reports.push(report))?;
        }
        reports.sort_by_key(|report| report.job);
        if cancelled.load(SeqCst) { Err(Error::Cancelled) } else { Ok(reports) }
    }
}
