//! A ranking as a benchmark set for the public runner.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{Ranking, Row};

const FORMAT_VERSION: u64 = 1;

impl Ranking<'_> {
    /// The rows as the text of a benchmark set: one entry for each pattern, in the order of their first rows.
    pub fn benchmark_set(&self) -> String {
        let (mut groups, mut places) = (Vec::<Vec<&Row>>::new(), FxHashMap::default());
        for row in &self.rows {
            let place = *places.entry(row.dir).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(row);
        }
        let patterns: Value = groups.iter().map(|rows| entry(rows)).collect();
        recanon_ir::json::to_pretty(
            &json!({"format_version": FORMAT_VERSION, "by": self.by, "patterns": patterns}),
        )
    }
}

/// Hashes are preferred, since labels change with a point's models. The runner finds them only in a list of
/// `points` that all have one. Where points have no name at all, it can only be given the whole pattern.
fn entry(rows: &[&Row]) -> Value {
    let (pattern, points) = (rows[0].source.0, rows.iter().map(|row| row.source.1));
    let mut entry = json!({"name": pattern.name});
    if pattern.points.iter().all(|point| point.listing.has_id && !point.listing.has_label) {
        entry["shape_hashes"] = points.map(|point| point.id.as_str()).collect();
    } else if points.clone().all(|point| point.listing.has_id || point.listing.has_label) {
        entry["shape_labels"] = points.map(|point| point.label.as_str()).collect();
    }
    entry
}
