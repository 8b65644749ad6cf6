//! Judging one file's kernel on some points, and timing the right ones beside their peers.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use recanon_corpus::Chosen;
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

impl Times {
    /// Such as `Inductor 4.1 us, recanon has none, a copy 3.0 us`.
    pub fn of_peers(&self) -> String {
        let peers = [("Inductor", self.inductor_us), ("recanon", self.native_us), ("a copy", self.copy_us)];
        peers
            .map(|(name, time)| format!("{name} {}", time.map_or("has none".into(), recanon_text::time)))
            .join(", ")
    }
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

impl Local {
    /// Judges the kernel in `file` at each of `points`, in a worker that has run no other backend.
    ///
    /// # Errors
    /// As [`Local::run`], or if it is cancelled.
    pub fn judge(
        &self,
        settings: &Settings,
        points: &[Chosen],
        file: &Path,
        cancelled: &AtomicBool,
    ) -> Result<Vec<Ruling>, Error> {
        let judging = Settings { backend: Backend::Oracle, verify: true, ..settings.clone() };
        let jobs = points.iter().map(|it| Job::of(it, &judging).with_oracle(file.into(), &it.point().id));
        let reports = self.reports(&judging, &Vec::from_iter(jobs), cancelled)?;
        let right = points.iter().zip(&reports).filter(|(_, it)| Verdict::of(&it.outcome) == Verdict::Right);
        let right = Vec::from_iter(right.map(|(point, _)| point));
        let mut peers = self.time_peers(settings, &right, cancelled)?.into_iter();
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

    /// The times of Inductor, of native kernels and of a copy, at each of `points`.
    ///
    /// # Errors
    /// If it is cancelled.
    pub fn time_peers(
        &self,
        settings: &Settings,
        points: &[&Chosen],
        cancelled: &AtomicBool,
    ) -> Result<Vec<Times>, Error> {
        let mut all = vec![Times::default(); points.len()];
        for (backend, name) in [(Backend::Inductor, "Inductor"), (Backend::Native, "recanon's compiler")] {
            let settings = Settings { backend, verify: false, ..settings.clone() };
            let jobs = Vec::from_iter(points.iter().map(|point| Job::of(point, &settings)));
            let reports = self.reports(&settings, &jobs, cancelled);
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

    /// One for each of `jobs`, in their order.
    ///
    /// # Errors
    /// As [`Local::run`], or if it is cancelled.
    pub fn reports(
        &self,
        settings: &Settings,
        jobs: &[Job],
        cancelled: &AtomicBool,
    ) -> Result<Vec<Report>, Error> {
        let mut reports = Vec::new();
        if !jobs.is_empty() {
            self.run(settings, jobs, cancelled, &mut |report| reports.push(report))?;
        }
        reports.sort_by_key(|report| report.job);
        if cancelled.load(SeqCst) { Err(Error::Cancelled) } else { Ok(reports) }
    }
}
