//! What one file of results holds.

use std::collections::{BTreeMap, BTreeSet};

use recanon_ir::Diagnostic;
use serde_json::{Map, Value};

use crate::entry::{Entry, Miss, Status, Timing};
use crate::outcome::Place;
use crate::privacy;
use crate::selections::{Names, Selections, Shard};
use crate::setup::{Machine, Setup, TOOL};

/// The results of one run, or of several that were merged.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sweep {
    /// How and where it ran.
    pub setup: Setup,
    /// One for each result that cannot be used.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether a later run that is to replace it is unfinished.
    pub is_outdated: bool,
    pub(crate) seconds: f64,
    /// In the order of the file. Another tool's may have several for one point.
    pub(crate) entries: Vec<Entry>,
    /// Where in them each `FOLDER@POINT` is.
    pub(crate) positions: BTreeMap<String, usize>,
    pub(crate) selections: Selections,
    /// The points that this run has chosen, and its part of them.
    pub(crate) chosen: (Vec<Place>, Option<Shard>),
    /// Whether a file that it comes from is unfinished without lacking a point, so that no other can finish it.
    pub(crate) is_cut_short: bool,
    /// The `_metadata` that was read, and the members of the file that are no results. What we do not write anew stays.
    pub(crate) metadata: Map<String, Value>,
    pub(crate) notes: Map<String, Value>,
}

/// How many points, or folders, ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// With a time.
    pub measured: usize,
    /// Tried in vain.
    pub failed: usize,
    /// With nothing for the backend to run.
    pub skipped: usize,
}

impl FromIterator<Status> for Counts {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Counts {
        let mut counts = Counts::default();
        statuses.into_iter().for_each(|status| match status {
            Status::Measured => counts.measured += 1,
            Status::Failed => counts.failed += 1,
            Status::Skipped => counts.skipped += 1,
        });
        counts
    }
}

impl Sweep {
    /// An empty one, to be run as `setup` says.
    pub fn new(setup: Setup) -> Sweep {
        let setup = privacy::setup(Setup { tool: Some(TOOL.into()), complete: Some(false), ..setup });
        Sweep { setup, ..Sweep::default() }
    }

    /// Notes the points that were chosen, and which of them this run is to measure.
    pub fn select(&mut self, all: Vec<Place>, shard: Option<Shard>) {
        self.chosen = (all, shard);
        let own = self.own().map(|(_, place)| place.name()).collect();
        self.selections.select(self.chosen.0.iter().map(Place::name).collect(), own);
    }

    /// The chosen points of this run's shard, each with its position among all.
    pub(crate) fn own(&self) -> impl Iterator<Item = (usize, &Place)> {
        let (all, shard) = &self.chosen;
        all.iter().enumerate().filter(move |(position, _)| shard.is_none_or(|it| it.has(*position)))
    }

    /// Every result.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Those with a time.
    pub fn timings(&self) -> impl Iterator<Item = (&Entry, &Timing)> {
        self.entries.iter().filter_map(|entry| Some((entry, entry.result.as_ref().ok()?)))
    }

    /// Those without.
    pub fn misses(&self) -> impl Iterator<Item = (&Entry, &Miss)> {
        self.entries.iter().filter_map(|entry| Some((entry, entry.result.as_ref().err()?)))
    }

    /// The same with the times of coordinate descent. A point that has none counts as skipped.
    #[must_use]
    pub fn tuned(&self) -> Sweep {
        Sweep {
            entries: self.entries.iter().map(|it| it.tuned(self.setup.is_ours())).collect(),
            ..self.clone()
        }
    }

    /// Of its results.
    pub fn counts(&self) -> Counts {
        self.entries.iter().map(Entry::status).collect()
    }

    /// The seconds that its runs took, to a tenth.
    pub fn elapsed_s(&self) -> f64 {
        (self.seconds * 10.0).round() / 10.0
    }

    /// The geometric mean of its times over those of a copy.
    pub fn mean_gap(&self) -> Option<f64> {
        let gaps = self.timings().filter_map(|(_, timing)| timing.gap.filter(|&gap| gap > 0.0));
        let logarithms = Vec::from_iter(gaps.map(f64::ln));
        (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
    }

    /// Whether the run that wrote it came to its end.
    pub fn is_complete(&self) -> bool {
        self.setup.complete == Some(true)
    }

    /// The points that it names as selected and has no result for, as `FOLDER@POINT`.
    pub fn missing(&self) -> BTreeSet<String> {
        self.selections.missing(&self.ended())
    }

    /// Those of them that are not left to other shards.
    pub fn pending(&self) -> Vec<String> {
        self.selections.pending(&self.ended())
    }

    pub(crate) fn ended(&self) -> Names {
        self.positions.keys().cloned().collect()
    }

    pub(crate) fn entry(&self, name: &str) -> Option<&Entry> {
        self.positions.get(name).map(|&position| &self.entries[position])
    }

    pub(crate) fn timing(&self, name: &str) -> Option<&Timing> {
        self.entry(name)?.result.as_ref().ok()
    }

    /// Adds it beside any other of its point.
    pub(crate) fn push(&mut self, entry: Entry) {
        self.positions.extend(entry.name().map(|name| (name, self.entries.len())));
        self.entries.push(entry);
    }

    /// Adds it in place of an earlier one of its point.
    pub(crate) fn put(&mut self, entry: Entry) {
        match entry.name().and_then(|name| self.positions.get(&name)) {
            Some(&position) => self.entries[position] = entry,
            None => self.push(entry),
        }
    }

    /// Whether it was new.
    pub(crate) fn add_machine(&mut self, machine: Machine) -> bool {
        let is_new = !self.setup.knows(&machine);
        self.setup.machines.extend(is_new.then_some(machine));
        is_new
    }
}
