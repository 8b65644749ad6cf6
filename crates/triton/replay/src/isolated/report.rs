//! What was replayed, as a table and as JSON.

use std::fmt;

use recanon_ir::Severity;
use recanon_text::{bytes, count, table};
use recanon_trace::{Launch, Recording};
use serde::Serialize;

use super::protocol::{Device, Measured, Reply};

use crate::{Plan, Unreplayable};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Replayed,
    /// In a dry run.
    Replayable,
    Skipped,
    Failed,
}

/// One distinct launch.
#[derive(Serialize)]
pub(super) struct Row {
    kernel: String,
    hash: Option<String>,
    launch_id: usize,
    count: usize,
    is_trial: bool,
    grid: Option<Vec<u64>>,
    status: State,
    reason: Option<String>,
    bytes: Option<u64>,
    /// Whether the bytes, and so the rate and the share, are at most those given.
    is_bound: bool,
    #[serde(flatten)]
    measured: Option<Measured>,
    #[serde(flatten)]
    derived: Option<Derived>,
}

#[derive(Clone, Copy, Serialize)]
struct Derived {
    gb_per_s: f64,
    bandwidth_share: f64,
    total_us: f64,
}

impl Row {
    pub(super) fn new(
        launch: &Launch,
        count: usize,
        plan: &Result<Plan, Unreplayable>,
        reply: Option<Reply>,
    ) -> Row {
        let reply = reply.or_else(|| Some(Reply::Skipped(plan.as_ref().err()?.to_string())));
        let (status, reason, measured) = match reply {
            None => (State::Replayable, None, None),
            Some(Reply::Ran(measured)) => (State::Replayed, None, Some(measured)),
            Some(Reply::Skipped(reason)) => (State::Skipped, Some(reason), None),
            Some(Reply::Failed(reason)) => (State::Failed, Some(reason), None),
        };
        let (kernel, hash, grid) = (launch.name.clone(), launch.hash.clone(), launch.grid.clone());
        Row {
            kernel,
            hash,
            launch_id: launch.id,
            count,
            is_trial: launch.is_trial,
            grid,
            status,
            reason,
            bytes: plan.as_ref().ok().map(Plan::bytes),
            is_bound: plan.as_ref().is_ok_and(Plan::is_bound),
            measured,
            derived: None,
        }
    }

    fn problem(&self) -> Option<(Severity, String)> {
        let (severity, what) = match (&self.reason, &self.measured) {
            (Some(reason), _) if self.status == State::Failed => (Severity::Error, reason.clone()),
            (Some(reason), _) => (Severity::Warning, format!("skipped: {reason}")),
            (_, Some(Measured { missing_blobs, .. })) if !missing_blobs.is_empty() => {
                let names = missing_blobs.join(", ");
                (
                    Severity::Warning,
                    format!("drew {names}, whose blobs are not in a saved_tensors beside the trace"),
                )
            }
            _ => return None,
        };
        let more = if self.count > 1 { format!(" and {} like it", self.count - 1) } else { String::new() };
        Some((severity, format!("{}, launch {}{more}: {what}", self.kernel, self.launch_id)))
    }

    fn total_us(&self) -> f64 {
        self.derived.map_or(0.0, |derived| derived.total_us)
    }

    fn cells(&self) -> [String; 9] {
        let timed = |cell: fn(&Measured, Derived) -> String| {
            self.measured
                .as_ref()
                .zip(self.derived)
                .map_or("-".into(), |(measured, derived)| cell(measured, derived))
        };
        let at_most = |cell: String| if self.is_bound && cell != "-" { format!("<={cell}") } else { cell };
        [
            self.launch_id.to_string(),
            self.count.to_string(),
            timed(|measured, _| format!("{:.1}", measured.time_us)),
            timed(|measured, _| format!("{:.1}", measured.spread_us)),
            self.bytes.map(bytes).map(at_most).unwrap_or_default(),
            at_most(timed(|_, derived| format!("{:.0}", derived.gb_per_s))),
            at_most(timed(|_, derived| format!("{:.0}%", 100.0 * derived.bandwidth_share))),
            timed(|_, derived| format!("{:.1}", derived.total_us)),
            format!("{}{}", self.kernel, if self.is_trial { " (trial)" } else { "" }),
        ]
    }
}

/// What became of each launch. It displays as a table, with the costliest first.
#[derive(Serialize)]
pub struct Report {
    device: Option<Device>,
    launches: Vec<Row>,
    /// Of the launches that were replayed, each as often as it was recorded. Trials are apart.
    total_us: f64,
    total_bytes: u64,
    trials_us: f64,
}

impl Report {
    pub(super) fn new(device: Option<Device>, mut launches: Vec<Row>) -> Report {
        let mut total_bytes = 0_u64;
        for row in &mut launches {
            if let (Some(measured), Some(bytes), Some(device)) = (&row.measured, row.bytes, &device) {
                let gb_per_s = if bytes == 0 { 0.0 } else { bytes as f64 / measured.time_us / 1e3 };
                let (bandwidth_share, total_us) =
                    (gb_per_s / device.peak_gb_per_s, measured.time_us * row.count as f64);
                row.derived = Some(Derived { gb_per_s, bandwidth_share, total_us });
                let count = if row.is_trial { 0 } else { row.count as u64 };
                total_bytes = total_bytes.saturating_add(bytes.saturating_mul(count));
            }
        }
        let [total_us, trials_us] = [false, true].map(|is_trial| {
            launches
                .iter()
                .filter(|row| row.is_trial == is_trial)
                .fold(0.0, |total, row| total + row.total_us())
        });
        Report { device, launches, total_us, total_bytes, trials_us }
    }

    /// Of the launches that were replayed and are no trials, each as often as it was recorded.
    pub fn total_us(&self) -> f64 {
        self.total_us
    }

    /// Whether every launch was replayed.
    pub fn is_complete(&self) -> bool {
        self.launches.iter().all(|row| row.measured.is_some())
    }

    /// Says which of `launches` could be replayed, without a GPU.
    pub fn of_dry_run<'a>(
        recording: &Recording,
        launches: impl Iterator<Item = (&'a Launch, usize)>,
    ) -> Report {
        let row = |(launch, count)| {
            Row::new(launch, count, &Plan::new(recording.compilation_of(launch), launch), None)
        };
        Report::new(None, launches.map(row).collect())
    }

    /// Whether any launch was replayed.
    pub fn has_run(&self) -> bool {
        self.launches.iter().any(|row| row.measured.is_some())
    }

    /// A sentence for each launch that failed, was skipped or lacked its saved values.
    pub fn problems(&self) -> Vec<(Severity, String)> {
        self.launches.iter().filter_map(Row::problem).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows: Vec<&Row> = self.launches.iter().filter(|row| row.reason.is_none()).collect();
        rows.sort_by(|a, b| a.is_trial.cmp(&b.is_trial).then(b.total_us().total_cmp(&a.total_us())));
        let header =
            [">id", ">count", ">time, us", ">spread", ">bytes", ">GB/s", ">of peak", ">total, us", "kernel"];
        let table = table(header, &Vec::from_iter(rows.iter().map(|row| row.cells()))) + "\n";
        let counted = |is_trial| {
            let all = || self.launches.iter().filter(move |row| row.is_trial == is_trial);
            let done = || all().filter(|row| row.reason.is_none());
            (
                done().map(|row| row.count).sum::<usize>(),
                all().map(|row| row.count).sum::<usize>(),
                done().count(),
            )
        };
        let ((done, all, distinct), (trials, all_trials, _)) = (counted(false), counted(true));
        let launches = format!("{done} of {all} launches ({})", count(distinct, "distinct one"));
        let trials = match &self.device {
            _ if all_trials == 0 => String::new(),
            Some(_) => {
                format!("; apart from those, {trials} of {all_trials} trials: {:.1} us", self.trials_us)
            }
            None => format!(", and {trials} of {all_trials} trials"),
        };
        let summary = match &self.device {
            Some(device) => format!(
                "Replayed {launches} on {}: {:.1} us and {} in all",
                device.name,
                self.total_us,
                bytes(self.total_bytes)
            ),
            None => format!("{launches} can be replayed"),
        };
        write!(f, "{}{summary}{trials}", if rows.is_empty() { "" } else { &table })
    }
}
