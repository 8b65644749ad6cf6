//! Which models use a point, by the best evidence that each layout has.

use std::path::Path;

use recanon_ir::Diagnostic;
use recanon_scan::Manifests;

use crate::{Pattern, Usage};

/// The manifest at `root`, where it can know better than the folders. The public layout's never do, since they
/// name no points. If it is damaged, the folders' word is taken.
pub(crate) fn manifests(root: &Path) -> (Manifests, Option<Diagnostic>) {
    match root.join("manifest.json").exists().then(|| Manifests::read(root)) {
        Some(Ok(manifests)) => (manifests, None),
        Some(Err(damaged)) => (Manifests::default(), Some(damaged)),
        None => (Manifests::default(), None),
    }
}

/// Replaces what the folder says about its users with what `manifests` know.
pub(crate) fn attribute(pattern: &mut Pattern, manifests: &Manifests) {
    let Pattern { name, pattern_hash, points, .. } = pattern;
    for point in points {
        let id = point.listing.has_id.then_some(point.id.as_str());
        match manifests.records_of(name, pattern_hash.as_deref(), id, point.listing.has_models) {
            Some(records) if records.iter().any(|record| record.uncertain) => {
                let mut calls = records.iter().map(|record| (record.clone(), point.inputs.clone())).collect();
                recanon_group::settle_uncertain(&mut calls);
                point.usages = Usage::of_records(calls.iter().map(|(record, _)| record));
            }
            Some(records) => point.usages = Usage::of_records(records),
            None => {}
        }
    }
}

/// An error for each point that the manifest names and `patterns` lack, unless its folder `is_reported` already.
pub(crate) fn missing_points(
    root: &Path,
    manifests: &Manifests,
    patterns: &[Pattern],
    is_reported: impl Fn(&str) -> bool,
) -> Vec<Diagnostic> {
    let is_there = |(dir, id): &(String, String)| {
        let found = patterns.binary_search_by(|pattern| pattern.name.cmp(dir));
        found.is_ok_and(|at| patterns[at].points.iter().any(|point| point.id == *id)) || is_reported(dir)
    };
    let missing = manifests.entries.keys().filter(|place| !is_there(place));
    let error = |(dir, id): &(String, String)| {
        Diagnostic::error(root.join("manifest.json"), format!("the point {dir}@{id} is missing"))
    };
    missing.map(error).collect()
}
