//! How often a model's step runs each graph and each region.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::BuildHasher;

use recanon_scan::SavedGraph;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::calls::Calls;
use crate::whole::Whole;

/// Who runs a graph at one of its sizes, and how often.
#[derive(Default)]
pub(crate) struct Runs {
    file: OsString,
    /// Equal for graphs that differ only in sizes and constants, as those of data-parallel ranks do.
    operators: u64,
    rank: Option<String>,
    /// The file of the graph that this one is a subgraph of, and how often a run of that calls it.
    owner: Option<(OsString, u64)>,
    /// Of the owner, if it has one.
    calls: Option<u64>,
    modules: u64,
}

/// A graph's part in one step.
pub(crate) struct Weight {
    pub(crate) runs: u64,
    /// False if another rank runs the same operators, and more often.
    pub(crate) is_of_busiest_rank: bool,
    operators: u64,
}

impl Runs {
    pub(crate) fn of(saved: &SavedGraph, whole: Option<&Whole>, calls: &Calls) -> Runs {
        let Calls { count: calls, modules, .. } = *calls;
        let file = OsString::from(saved.path.file_name().unwrap_or_default());
        let Some(Whole { graph, sidecar, .. }) = whole else {
            return Runs {
                operators: FxBuildHasher.hash_one(&file),
                file,
                calls,
                modules,
                ..Runs::default()
            };
        };
        Runs {
            file,
            operators: FxBuildHasher
                .hash_one(Vec::from_iter(graph.nodes().iter().map(|node| node.op.name()))),
            rank: sidecar.rank(),
            owner: sidecar.owner().map(|(file, calls)| (file.into(), calls)),
            calls,
            modules,
        }
    }
}

fn common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

/// The calls over their common divisor. A graph counts once if its calls are not known, or if none was called.
pub(crate) fn weights(graphs: &[&Runs]) -> Vec<Weight> {
    let by_file: FxHashMap<_, _> = graphs.iter().map(|it| (&it.file, it.operators)).collect();
    let operators =
        |it: &Runs| it.owner.as_ref().and_then(|(file, _)| by_file.get(file)).map_or(it.operators, |it| *it);
    let mut totals = FxHashMap::<_, BTreeMap<_, u64>>::default();
    for graph in graphs {
        let total = totals.entry(operators(graph)).or_default().entry(&graph.rank).or_default();
        *total = total.saturating_add(graph.calls.unwrap_or(1));
    }
    let is_busiest = |it: &Runs| {
        let busiest = totals[&operators(it)].iter().min_by_key(|(_, total)| Reverse(**total));
        busiest.is_some_and(|(rank, _)| **rank == it.rank)
    };
    let of_each_module = |it: &&Runs| {
        it.calls
            .map(|calls| if it.modules > 0 && calls % it.modules == 0 { calls / it.modules } else { calls })
    };
    let divisor =
        graphs.iter().filter(|it| is_busiest(it)).filter_map(of_each_module).fold(0, common_divisor);
    let weight = |it: &&Runs| {
        let calls = it.calls.filter(|_| divisor > 0).map_or(1, |calls| calls.div_ceil(divisor));
        let runs = calls.saturating_mul(it.owner.as_ref().map_or(1, |(_, calls)| *calls));
        Weight { runs, is_of_busiest_rank: is_busiest(it), operators: operators(it) }
    };
    graphs.iter().map(weight).collect()
}

/// The count of each region. For each graph, `found` has the places of its regions and how often it holds them.
///
/// Ranks that run the same operators are copies of one model, and count as the busiest of them does. Other ranks,
/// such as the stages of a pipeline, add up.
pub(crate) fn occurrences(found: &[(Runs, Vec<(usize, u64)>)]) -> Vec<u64> {
    let weights = weights(&Vec::from_iter(found.iter().map(|(runs, _)| runs)));
    let mut by_rank = FxHashMap::<_, FxHashMap<_, u64>>::default();
    for ((runs, regions), weight) in found.iter().zip(weights) {
        for &(place, count) in regions {
            let total = by_rank.entry((place, weight.operators)).or_default().entry(&runs.rank).or_default();
            *total = total.saturating_add(count.saturating_mul(weight.runs));
        }
    }
    let mut totals = vec![0u64; by_rank.keys().map(|(place, _)| place + 1).max().unwrap_or(0)];
    for ((place, _), ranks) in by_rank {
        totals[place] = totals[place].saturating_add(ranks.into_values().max().unwrap_or(0));
    }
    totals
}
