//! How often a model runs each region, given how often each of its graphs holds it.

use std::ffi::OsString;
use std::hash::BuildHasher;

use recanon_scan::SavedGraph;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::whole::Whole;

/// Who runs a graph, and how often.
#[derive(Default)]
pub(crate) struct Runs {
    file: OsString,
    /// Equal for graphs that differ only in sizes and constants, as those of data-parallel ranks do.
    operators: u64,
    rank: Option<String>,
    /// The file of the graph that this one is a subgraph of, and how often a run of that calls it.
    owner: Option<(OsString, u64)>,
}

impl Runs {
    pub(crate) fn of(saved: &SavedGraph, Whole { graph, sidecar, .. }: &Whole) -> Runs {
        Runs {
            file: saved.path.file_name().unwrap_or_default().into(),
            operators: FxBuildHasher
                .hash_one(Vec::from_iter(graph.nodes().iter().map(|node| node.op.name()))),
            rank: sidecar.rank(),
            owner: sidecar.owner().map(|(file, calls)| (file.into(), calls)),
        }
    }
}

/// The count of each region. For each graph, `found` has the places of its regions and how often it holds them.
///
/// Ranks that run the same operators are copies of one model, and count as the busiest of them does. Other ranks,
/// such as the stages of a pipeline, add up.
pub(crate) fn occurrences(found: &[(Runs, Vec<(usize, u64)>)]) -> Vec<u64> {
    let operators: FxHashMap<_, _> = found.iter().map(|(runs, _)| (&runs.file, runs.operators)).collect();
    let mut by_rank = FxHashMap::<_, FxHashMap<_, u64>>::default();
    for (runs, regions) in found {
        let (whole, calls) = runs.owner.as_ref().map_or((&runs.file, 1), |(file, calls)| (file, *calls));
        for &(place, count) in regions {
            let total =
                by_rank.entry((place, operators.get(whole))).or_default().entry(&runs.rank).or_default();
            *total = total.saturating_add(count.saturating_mul(calls));
        }
    }
    let mut totals = vec![0u64; by_rank.keys().map(|(place, _)| place + 1).max().unwrap_or(0)];
    for ((place, _), ranks) in by_rank {
        totals[place] = totals[place].saturating_add(ranks.into_values().max().unwrap_or(0));
    }
    totals
}
