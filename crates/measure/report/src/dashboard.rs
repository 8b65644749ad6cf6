//! A sweep as records for PyTorch's benchmark dashboard, in its format v3.

use std::collections::{BTreeMap, BTreeSet};

use recanon_corpus::{Corpus, Point};
use recanon_scrub::Scrubber;
use recanon_sweep::Sweep;
use serde_json::{Value, json};

use crate::outcomes::{self, Outcome};

/// The name under which the dashboard knows the public corpus's results.
const BENCHMARK: &str = "inductor-kernel-benchmark";

struct Records<'a> {
    sweep: &'a Sweep,
    scrubber: &'a Scrubber,
    all: Vec<Value>,
}

/// A list of records: each point's time and gap, and each model's coverage and, where it is known, its step.
pub(crate) fn records(sweep: &Sweep, corpus: Option<&Corpus>, scrubber: &Scrubber) -> Value {
    let (mut records, rows) =
        (Records { sweep, scrubber, all: Vec::new() }, outcomes::line_up(&[sweep], corpus));
    let mut runs = BTreeMap::<&str, [u64; 2]>::new();
    for pattern in corpus.iter().flat_map(|it| &it.patterns) {
        for point in &pattern.points {
            let is_measured =
                rows.get(&(&*pattern.name, &*point.id)).is_some_and(|it| it.outcomes[0].time().is_some());
            for usage in &point.usages {
                let [measured, all] = runs.entry(&usage.model).or_default();
                *measured = measured.saturating_add(if is_measured { usage.weight } else { 0 });
                *all = all.saturating_add(usage.weight);
            }
        }
    }
    for ((dir, id), row) in rows.iter().filter(|(_, row)| row.share.is_none()) {
        let Outcome::Measured(time) = row.outcomes[0] else { continue };
        let models = Vec::from_iter(row.point.iter().flat_map(|it| &it.usages).map(|it| it.model.as_str()));
        let ([suite, mode], (dtype, dtypes)) = (suite_and_mode(&models), dtypes(row.point));
        let info = json!({
            "record_type": "kernel", "pattern_hash": recanon_ir::folder::id(dir), "shape_hash": id, "kernel_name": dir,
            "suite": suite, "source_mode": mode, "actual_dtypes": dtypes, "example_model": models.first().unwrap_or(&""),
            "source_model_count": models.len().to_string(),
        });
        let gap = time.sol_us.filter(|&it| it > 0.0).map(|it| time.time_us / it);
        let metrics = [("latency_us", Some(time.time_us)), ("gap_vs_sol", gap)];
        records.add([&format!("{dir}[{id}]"), "kernel", mode, dtype], &info, metrics);
    }
    let mut steps = corpus.map_or_else(|| sweep.steps(), |it| it.steps_in(sweep).0);
    steps.retain(|_, step| step.is_whole());
    for &model in BTreeSet::from_iter(runs.keys().chain(steps.keys())) {
        let (step, [suite, mode]) = (steps.get(model), suite_and_mode(&[model]));
        let [measured, all] = runs.get(model).copied().unwrap_or_default();
        let measured = if step.is_some() { all } else { measured };
        let step = step.filter(|it| it.open.is_empty());
        let reasons = [(measured < all, "unmatched_kernel"), (step.is_none(), "unpriced_extern")];
        let info = json!({
            "record_type": "model", "suite": suite, "source_mode": mode, "matched_occurrences": measured.to_string(),
            "total_occurrences": all.to_string(), "included": step.is_some().to_string(),
            "exclusion_reasons": Vec::from_iter(reasons.iter().filter(|it| it.0).map(|it| it.1)).join(","),
        });
        let coverage = if all == 0 { 1.0 } else { measured as f64 / all as f64 };
        let metrics = [
            ("model_coverage_ratio", Some(coverage)),
            ("projected_model_latency_us", step.map(|it| it.time_us)),
        ];
        records.add([model, "projected-model", mode, "mixed"], &info, metrics);
    }
    records.all.into()
}

impl Records<'_> {
    fn add(&mut self, [name, kind, mode, dtype]: [&str; 4], info: &Value, metrics: [(&str, Option<f64>); 2]) {
        let setup = &self.sweep.setup;
        let timing = if setup.tuned { "coord_descent_us" } else { "compiled_us" };
        let mut extra = json!({
            "device": setup.device.as_deref().unwrap_or("cuda"), "arch": setup.machines.first().map_or("", |it| &it.name),
            "timing": timing, "timing_policy": timing,
        });
        for (key, value) in info.as_object().into_iter().flatten() {
            extra[key] = self.scrubber.scrub(value.as_str().unwrap_or_default()).into();
        }
        self.all.extend(metrics.into_iter().filter_map(|(metric, value)| {
            Some(json!({
                "benchmark": {"name": BENCHMARK, "mode": mode, "dtype": dtype, "extra_info": extra},
                "model": {"name": self.scrubber.scrub(name), "type": kind, "origins": ["pytorch"]},
                "metric": {"name": metric, "benchmark_values": [value?]},
            }))
        }));
    }
}

/// Of names such as `hf/train/bert`.
fn suite_and_mode<'a>(models: &[&'a str]) -> [&'a str; 2] {
    let named = || models.iter().map(|it| Vec::from_iter(it.splitn(3, '/'))).filter(|parts| parts.len() == 3);
    [0, 1].map(|at| only(&named().map(|parts| parts[at]).collect()))
}

fn only<'a>(names: &BTreeSet<&'a str>) -> &'a str {
    names.first().filter(|_| names.len() == 1).unwrap_or(&"mixed")
}

/// The one that the point is filed under, and all of them.
fn dtypes(point: Option<&Point>) -> (&'static str, String) {
    let all = BTreeSet::from_iter(
        point.iter().flat_map(|it| it.inputs.tensors()).map(|(_, it)| it.dtype().torch_name()),
    );
    let half = ["bfloat16", "float16"].into_iter().find(|it| all.contains(it));
    (half.unwrap_or(if all.is_empty() { "unknown" } else { only(&all) }), Vec::from_iter(all).join(","))
}
