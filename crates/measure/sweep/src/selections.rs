//! Which points a sweep is to have. Each is named `FOLDER@POINT`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub(crate) type Names = BTreeSet<String>;

/// One of several parts of a selection, which take its points in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    part: usize,
    parts: usize,
}

impl Shard {
    /// The parts may be numbered from 0 or from 1. `None` if there is no such part.
    pub fn new(part: usize, parts: usize) -> Option<Shard> {
        (parts > 0 && part <= parts).then(|| Shard { part: part % parts, parts })
    }

    /// Whether the point at this position of the selection is its own.
    pub fn has(self, position: usize) -> bool {
        position % self.parts == self.part
    }
}

/// The points that one command chose, with all its shards.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Selection {
    count: f64,
    /// Fewer than `count` if they come from a file that has only `selected`: then those that it has results for.
    points: Names,
}

impl Selection {
    fn is_named(&self) -> bool {
        self.points.len() as f64 >= self.count
    }

    fn holds(&self, other: &Selection) -> bool {
        self.is_named() && self.count >= other.count && self.points.is_superset(&other.points)
    }

    fn may_be_shard_with(&self, other: &Selection) -> bool {
        self.count == other.count && self.points.union(&other.points).count() as f64 <= self.count
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Selections {
    all: Vec<Selection>,
    /// Those that this file is to have itself, rather than leave to other shards.
    pending: Names,
}

impl Selections {
    /// Takes their keys out of the `metadata` of a file that has results for `ended`.
    pub(crate) fn take(metadata: &mut Map<String, Value>, ended: &Names) -> serde_json::Result<Selections> {
        let [all, pending] =
            ["selections", "pending"].map(|key| metadata.shift_remove(key).unwrap_or(json!([])));
        let mut selections =
            Selections { all: serde_json::from_value(all)?, pending: serde_json::from_value(pending)? };
        let selected = metadata.get("selected").and_then(Value::as_f64).unwrap_or(0.0);
        if selections.all.is_empty() || selected > selections.count() {
            selections.add(Selection { count: selected.max(ended.len() as f64), points: ended.clone() });
        }
        Ok(selections)
    }

    pub(crate) fn write(&self, metadata: &mut Value, ended: &Names) {
        let listed = self.all.iter().map(|it| json!({"count": it.count as u64, "points": it.points}));
        (metadata["selected"], metadata["selections"]) = ((self.count() as u64).into(), listed.collect());
        if !self.pending.is_subset(ended) {
            metadata["pending"] = self.pending.difference(ended).map(String::as_str).collect();
        }
    }

    pub(crate) fn select(&mut self, all: Names, own: Names) {
        self.add(Selection { count: all.len() as f64, points: all });
        self.pending.extend(own);
    }

    pub(crate) fn merge(&mut self, other: Selections) {
        other.all.into_iter().for_each(|selection| self.add(selection));
        self.pending.extend(other.pending);
    }

    fn add(&mut self, mut new: Selection) {
        if self.all.iter().any(|known| known.holds(&new)) {
            return;
        }
        if let Some(shard) = self.all.iter().position(|known| known.may_be_shard_with(&new)) {
            new.points.extend(self.all.remove(shard).points);
        }
        self.all.retain(|known| !new.holds(known));
        self.all.push(new);
    }

    /// Leaves no point to other shards.
    pub(crate) fn own_all(&mut self) {
        self.pending = self.all.iter().flat_map(|it| it.points.iter().cloned()).collect();
    }

    pub(crate) fn pending(&self, ended: &Names) -> Vec<String> {
        self.pending.difference(ended).cloned().collect()
    }

    pub(crate) fn missing(&self, ended: &Names) -> Names {
        self.all.iter().flat_map(|it| it.points.difference(ended)).cloned().collect()
    }

    pub(crate) fn has_own(&self, ended: &Names) -> bool {
        self.all.iter().all(Selection::is_named) && self.pending.is_subset(ended)
    }

    pub(crate) fn has_all(&self, ended: &Names) -> bool {
        self.all.iter().all(|it| it.is_named() && it.points.is_subset(ended))
    }

    fn count(&self) -> f64 {
        let named = BTreeSet::from_iter(self.all.iter().flat_map(|it| &it.points));
        self.all.iter().map(|it| it.count).fold(named.len() as f64, f64::max)
    }
}
