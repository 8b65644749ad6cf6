//! What was replayed, as a table and as JSON.

use recanon_trace::Launch;
use serde::Serialize;

use super::protocol::{Device, Measured, Reply};
use recanon_text::count;

use crate::ui;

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
    grid: Option<Vec<u64>>,
    status: State,
    reason: Option<String>,
    bytes: Option<u64>,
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
    pub(super) fn new(launch: &Launch, count: usize, bytes: Option<u64>, reply: Option<Reply>) -> Row {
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
            grid,
            status,
            reason,
            bytes,
            measured,
            derived: None,
        }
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
        [
            self.launch_id.to_string(),
            self.count.to_string(),
            timed(|measured, _| format!("{:.1}", measured.time_us)),
            timed(|measured, _| format!("{:.1}", measured.spread_us)),
            self.bytes.map(recanon_text::bytes).unwrap_or_default(),
            timed(|_, derived| format!("{:.0}", derived.gb_per_s)),
            timed(|_, derived| format!("{:.0}%", 100.0 * derived.bandwidth_share)),
            timed(|_, derived| format!("{:.1}", derived.total_us)),
            self.kernel.clone(),
        ]
    }
}

#[derive(Serialize)]
pub(super) struct Report {
    device: Option<Device>,
    launches: Vec<Row>,
    /// Of the launches that were replayed, each as often as it was recorded.
    total_us: f64,
    total_bytes: u64,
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
                total_bytes = total_bytes.saturating_add(bytes.saturating_mul(row.count as u64));
            }
        }
        let total_us = launches.iter().fold(0.0, |total, row| total + row.total_us());
        Report { device, launches, total_us, total_bytes }
    }

    pub(super) fn has_run(&self) -> bool {
        self.launches.iter().any(|row| row.measured.is_some())
    }

    pub(super) fn is_whole(&self) -> bool {
        let has_its_blobs = |row: &Row| row.measured.iter().all(|measured| measured.missing_blobs.is_empty());
        self.launches.iter().all(|row| row.reason.is_none() && has_its_blobs(row))
    }

    pub(super) fn warn(&self) {
        for row in &self.launches {
            let more = if row.count > 1 { format!(" and {} like it", row.count - 1) } else { String::new() };
            let name = format!("{}, launch {}{more}", row.kernel, row.launch_id);
            match (&row.reason, &row.measured) {
                (Some(reason), _) if row.status == State::Failed => {
                    ui::error(format_args!("{name}: {reason}"))
                }
                (Some(reason), _) => ui::warning(format_args!("{name}: skipped: {reason}")),
                (_, Some(Measured { missing_blobs, .. })) if !missing_blobs.is_empty() => {
                    ui::warning(format_args!(
                        "{name}: drew {}, whose blobs are not in a saved_tensors beside the trace",
                        missing_blobs.join(", ")
                    ))
                }
                _ => {}
            }
        }
    }

    /// The costliest first.
    pub(super) fn text(&self) -> String {
        let mut rows: Vec<&Row> = self.launches.iter().filter(|row| row.reason.is_none()).collect();
        rows.sort_by(|a, b| b.total_us().total_cmp(&a.total_us()));
        let header =
            [">id", ">count", ">time, us", ">spread", ">bytes", ">GB/s", ">of peak", ">total, us", "kernel"];
        let table = recanon_text::table(header, &Vec::from_iter(rows.iter().map(|row| row.cells()))) + "\n";
        let [done, all] = [
            rows.iter().map(|row| row.count).sum::<usize>(),
            self.launches.iter().map(|row| row.count).sum(),
        ];
        let launches = format!("{done} of {all} launches ({})", count(rows.len(), "distinct one"));
        let summary = match &self.device {
            Some(device) => format!(
                "Replayed {launches} on {}: {:.1} us and {} in all",
                device.name,
                self.total_us,
                recanon_text::bytes(self.total_bytes)
            ),
            None => format!("{launches} can be replayed"),
        };
        if rows.is_empty() { summary } else { table + &summary }
    }
}
