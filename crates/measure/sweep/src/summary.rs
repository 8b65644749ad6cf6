//! What is said when a sweep has been written.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use recanon_text::{bytes, count, percent, table, time};
use serde::Serialize;

use crate::{Counts, Finished, PartKind, Step, Sweep};

/// A sweep that has been written, in a few figures. It displays as a few sentences.
#[derive(Serialize)]
pub struct Summary<'a> {
    file: Cow<'a, str>,
    measured: usize,
    failed: usize,
    skipped: usize,
    complete: bool,
    seconds: f64,
    mean_gap: Option<f64>,
    kept: Vec<Cow<'a, str>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    models: BTreeMap<&'a str, Step<'a>>,
    #[serde(skip)]
    sweep: &'a Sweep,
}

impl<'a> Summary<'a> {
    /// Of a run or a merge.
    pub fn of(finished: &'a Finished) -> Summary<'a> {
        let Finished { sweep, path, kept, .. } = finished;
        let (Counts { measured, failed, skipped }, file) = (sweep.counts(), path.to_string_lossy());
        let (complete, seconds, mean_gap) = (sweep.is_complete(), sweep.elapsed_s(), sweep.mean_gap());
        let kept = kept.iter().map(|it| it.to_string_lossy()).collect();
        Summary {
            file,
            measured,
            failed,
            skipped,
            complete,
            seconds,
            mean_gap,
            kept,
            models: sweep.steps(),
            sweep,
        }
    }

    /// Whether it is complete, and every point has a time.
    pub fn is_whole(&self) -> bool {
        self.complete && self.failed + self.skipped == 0
    }

    /// What a person who asked for a sweep at `asked` would not expect of it, a sentence each.
    pub fn warnings(&self, asked: &Path) -> Vec<String> {
        let (file, mut warnings) = (&self.file, Vec::new());
        if *file != asked.to_string_lossy() {
            warnings.push(format!("{}: left as it was, until {file} is finished", asked.display()));
        }
        if self.sweep.setup.machines.len() > 1 {
            warnings.push(format!("{file}: its times come from different hardware or versions"));
        }
        if !self.complete {
            let lacking = match &self.sweep.pending()[..] {
                [] => String::new(),
                [only] => format!(", without {only}"),
                [first, others @ ..] => format!(", without {first} and {} more", others.len()),
            };
            warnings.push(format!("{file}: the sweep is unfinished{lacking}; --resume goes on with it"));
        }
        warnings
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Summary { file, failed, skipped, seconds, sweep, .. } = self;
        let on = sweep.setup.machines.first().map(|it| format!(" on {}", it.name)).unwrap_or_default();
        let graphs = self.models.values().map(|step| step.measured).sum();
        let points = match (self.measured - graphs, self.models.is_empty()) {
            (points, true) => count(points, "point"),
            (0, false) => count(graphs, "whole graph"),
            (points, false) => format!("{} and {}", count(points, "point"), count(graphs, "whole graph")),
        };
        let cache = sweep.setup.l2.as_deref().unwrap_or_default();
        if graphs > 0 {
            let header = [
                "model",
                ">graph calls",
                ">step",
                ">generated",
                ">products",
                ">convolutions",
                ">attention",
                ">other",
                ">peak",
                "left out",
            ];
            writeln!(f, "{}", table(header, &Vec::from_iter(self.models.iter().map(step_row))))?;
        }
        writeln!(
            f,
            "Measured {points}{on} in {seconds:.1} s, with a {cache} cache; {failed} failed, {skipped} skipped."
        )?;
        if let Some(gap) = self.mean_gap {
            writeln!(f, "They take {gap:.2} times as long as a copy of their bytes (geometric mean).")?;
        }
        write!(f, "Wrote {file}")
    }
}

fn step_row((model, step): (&&str, &Step)) -> [String; 10] {
    let share = |fits: &dyn Fn(PartKind) -> bool| match step.time_of(fits) {
        0.0 => "-".into(),
        time_us => percent(time_us / step.time_us),
    };
    let lacking = (!step.is_whole())
        .then(|| format!("{} of its {}", step.graphs.abs_diff(step.measured), count(step.graphs, "graph")));
    [
        model.to_string(),
        step.calls.to_string(),
        if step.measured > 0 { time(step.time_us) } else { "-".into() },
        share(&PartKind::is_generated),
        share(&|kind| kind == PartKind::Product),
        share(&|kind| kind == PartKind::Convolution),
        share(&|kind| kind == PartKind::Attention),
        share(&|kind| matches!(kind, PartKind::Triton | PartKind::Operator)),
        step.peak_bytes.map_or("-".into(), bytes),
        Vec::from_iter(lacking.as_deref().into_iter().chain(step.open.iter().copied())).join(", "),
    ]
}
