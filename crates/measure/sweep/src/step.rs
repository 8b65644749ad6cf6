//! What the times of a model's whole graphs add up to.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{Part, PartKind, Sweep};

/// The graphs of one model, each as often as a step runs it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The time of those that were measured.
    pub time_us: f64,
    /// How many were.
    pub measured: usize,
    /// Of how many.
    pub graphs: usize,
    /// How often they are called, together.
    pub calls: u64,
    /// As in their [`Share`](crate::Share).
    #[serde(skip)]
    pub capture: &'a str,
    /// The most memory that one of them holds at a time, without its inputs.
    pub peak_bytes: Option<u64>,
    /// The calls that could not be made.
    pub open: BTreeSet<&'a str>,
    /// By kind and name.
    pub parts: Vec<Part>,
}

impl Step<'_> {
    /// Whether each of its graphs has a time.
    pub fn is_whole(&self) -> bool {
        self.measured == self.graphs
    }

    /// The sum of the parts whose kind `fits`.
    pub fn time_of(&self, fits: impl Fn(PartKind) -> bool) -> f64 {
        self.parts.iter().filter(|part| fits(part.kind)).fold(0.0, |sum, part| sum + part.time_us)
    }

    /// What all the runs of `FOLDER@POINT` take in place.
    pub fn region(&self, point: &str) -> Option<&Part> {
        let found = self.parts.binary_search_by(|it| (it.kind, &*it.name).cmp(&(PartKind::Region, point)));
        found.ok().map(|at| &self.parts[at])
    }

    fn add(&mut self, part: &Part, runs: u64) {
        let at = self.parts.binary_search_by(|it| (it.kind, &it.name).cmp(&(part.kind, &part.name)));
        let at = at.unwrap_or_else(|at| {
            self.parts.insert(at, Part { calls: 0, time_us: 0.0, limit_us: None, ..part.clone() });
            at
        });
        let sum = &mut self.parts[at];
        sum.calls = sum.calls.saturating_add(part.calls.saturating_mul(runs));
        sum.time_us += runs as f64 * part.time_us;
        sum.limit_us = part.limit_us.map(|it| runs as f64 * it + sum.limit_us.unwrap_or(0.0));
    }
}

impl Sweep {
    /// By model, for those of which it names a whole graph.
    pub fn steps(&self) -> BTreeMap<&str, Step<'_>> {
        let mut steps = BTreeMap::<&str, Step>::new();
        for (entry, share) in self.entries.iter().filter_map(|it| Some((it, it.share.as_ref()?))) {
            let step = steps.entry(&share.model).or_default();
            (step.graphs, step.capture) = (share.graphs, &share.capture);
            step.calls = step.calls.saturating_add(share.runs);
            let Ok(timing) = &entry.result else { continue };
            step.measured += 1;
            step.time_us += share.runs as f64 * timing.compiled_us;
            step.peak_bytes = step.peak_bytes.max(timing.peak_bytes);
            if let Some(split) = &entry.split {
                step.open.extend(split.open.iter().map(String::as_str));
                split.parts.iter().for_each(|part| step.add(part, share.runs));
            }
        }
        steps
    }
}
