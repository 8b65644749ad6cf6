//! Has workers time points kernel by kernel.

use std::sync::atomic::AtomicBool;

use recanon_bench::{Backend, Error, GpuFacts, Job, Local, Report, Settings};
use recanon_corpus::{Chosen, Models};
use recanon_sweep::Outcome;

use crate::causes::{self, Times};
use crate::{Explanation, Program, Rung, kernel, ladder};

/// What is to be explained, and how far.
#[derive(Clone, Copy)]
pub struct Explained<'a> {
    /// Each is measured, even if another is equal to it.
    pub points: &'a [Chosen],
    /// Those whose steps count.
    pub models: &'a Models,
    /// For Inductor.
    pub settings: &'a Settings,
    /// Whether other options of Inductor's are tried too.
    pub has_ladder: bool,
}

/// One for each point, in their order.
///
/// # Errors
/// If Inductor's workers cannot start, or it is cancelled.
pub fn explain(local: &Local, asked: Explained, cancelled: &AtomicBool) -> Result<Vec<Explanation>, Error> {
    let (Explained { points, has_ladder, .. }, mut settings) = (asked, asked.settings.clone());
    let steps = Vec::from_iter(ladder::steps(settings.device).into_iter().filter(|_| has_ladder));
    settings.has_tuned_jobs = has_ladder;
    let jobs = points.iter().map(|it| Job::of(it, &settings)).flat_map(|plain| {
        [plain.clone().explained()].into_iter().chain(steps.iter().map(move |&it| ladder::job(&plain, it)))
    });
    let mut reports = local.reports(&settings, &Vec::from_iter(jobs), cancelled)?.into_iter();

    (settings.backend, settings.has_tuned_jobs) = (Backend::Native, false);
    let jobs = Vec::from_iter(points.iter().map(|it| Job::of(it, &settings).explained()));
    let mut natives = match local.reports(&settings, &jobs, cancelled) {
        Err(Error::Cancelled) => return Err(Error::Cancelled),
        other => other.map(Vec::into_iter).map_err(|error| error.to_string()),
    };

    let explanation = |point: &Chosen| {
        let report = reports.next()?;
        let ladder = steps.iter().zip(&mut reports).map(|(&step, it)| Rung::new(step, it.outcome)).collect();
        let native = natives.as_mut().map_err(|cause| cause.clone()).map(Iterator::next).transpose()?;
        Some(Explanation::new(point, asked, report, native, ladder))
    };
    Ok(points.iter().filter_map(explanation).collect())
}

impl Program {
    fn new(point: &Chosen, report: Report, gpu: Option<&GpuFacts>) -> Program {
        let kernels = kernel::kernels(
            report.anatomy.unwrap_or_default(),
            &point.pattern.graph,
            point.point().bytes,
            gpu,
        );
        match report.outcome {
            Outcome::Measured(it) => Program { time_us: Some(it.compiled_us), failure: None, kernels },
            Outcome::Failed(it) => Program::failed(it.reason),
        }
    }

    fn failed(reason: String) -> Program {
        Program { failure: Some(reason), ..Program::default() }
    }
}

impl Explanation {
    fn new(
        point: &Chosen,
        asked: Explained,
        report: Report,
        native: Result<Report, String>,
        ladder: Vec<Rung>,
    ) -> Explanation {
        let gpu = report.anatomy.as_ref().and_then(|it| it.gpu);
        let [device, torch, triton] = ["name", "torch", "triton"]
            .map(|key| report.machine.get(key).and_then(|it| it.as_str()).unwrap_or_default().into());
        let (bytes, copy_us) = match &report.outcome {
            Outcome::Measured(it) => {
                (it.total_bytes, it.memcopy_sol_us.filter(|_| it.total_bytes != Some(0)))
            }
            Outcome::Failed(_) => (None, None),
        };
        let inductor = Program::new(point, report, gpu.as_ref());
        let tuned_us = ladder.iter().find(|it| it.name == ladder::TUNING.0).and_then(|it| it.time_us);
        let times = inductor.time_us.zip(copy_us).zip(bytes);
        let times =
            times.map(|((own_us, copy_us), copied_bytes)| Times { own_us, copy_us, copied_bytes, tuned_us });
        let usages = point.point().usages.iter().filter(|it| asked.models.includes(&it.model));
        Explanation {
            dir: point.pattern.name.clone(),
            point: point.point().id.clone(),
            device,
            torch,
            triton,
            inductor_config: asked.settings.inductor_config.clone(),
            occurrences: usages.map(|it| it.weight).fold(0, u64::saturating_add).max(1),
            bytes,
            copy_us,
            causes: times.map(|it| causes::findings(&inductor.kernels, gpu.as_ref(), it)).unwrap_or_default(),
            inductor,
            native: native.map_or_else(Program::failed, |it| Program::new(point, it, gpu.as_ref())),
            ladder,
        }
    }
}
