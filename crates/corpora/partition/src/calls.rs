//! How often the program called each graph, and at which sizes.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use recanon_ir::{Diagnostic, json};
use recanon_scan::{Bindings, SavedGraph};
use serde_json::{Value, json};

use crate::sidecar::Sidecar;

/// A graph gives points at so many of its sizes.
const MOST_SIZES: usize = 8;

/// One graph at one of its sizes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Calls {
    /// Empty for a static graph, and for one whose calls are not known.
    pub(crate) sizes: Bindings,
    pub(crate) count: Option<u64>,
    /// How many modules share the graph, such as the blocks of a model. A step calls each.
    pub(crate) modules: u64,
}

/// Moves the counts from the hook's own files into the sidecars. A run that was cut short loses its last step.
pub(crate) fn fold(graphs: &[SavedGraph], is_complete: bool) -> Result<(), Diagnostic> {
    let mut tables = Vec::from_iter(graphs.iter().filter_map(|graph| {
        let mut sidecar = graph.read_sidecar().ok()?;
        let (modules, rows) = table_of(&graph.path, sidecar["calls"]["symbols"].as_array()?.len())?;
        sidecar["calls"]["modules"] = modules.into();
        Some((graph.sidecar_path(), sidecar, rows))
    }));
    if !is_complete && tables.iter().all(|(.., rows)| rows.len() <= 1) {
        to_whole_steps(tables.iter_mut().filter_map(|(.., rows)| rows.first_mut()?.first_mut()).collect());
    }
    for (path, mut sidecar, rows) in tables {
        sidecar["calls"]["counts"] = json!(rows);
        let draft = path.with_extension("draft");
        let saved = fs::write(&draft, json::to_line(&sidecar)).and_then(|()| fs::rename(draft, &path));
        saved.map_err(|error| Diagnostic::error(path, error))?;
    }
    Ok(())
}

/// As `_hook/calls.py` writes it: the number of modules, and the rows in the order of their sizes.
fn table_of(graph: &Path, symbols: usize) -> Option<(i64, Vec<Vec<i64>>)> {
    let bytes = fs::read(graph.with_file_name(format!(".{}.calls", graph.file_stem()?.to_str()?))).ok()?;
    let numbers = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes));
    let (&modules, numbers) = numbers.split_first()?;
    let mut rows = Vec::from_iter(numbers.chunks_exact(1 + symbols).filter(|it| it[0] > 0).map(Vec::from));
    rows.sort_by(|a, b| a[1..].cmp(&b[1..]));
    Some((modules, rows))
}

/// If each count is that of as many steps as the least, and of a part of one more.
fn to_whole_steps(counts: Vec<&mut i64>) {
    let steps = counts.iter().map(|it| **it).min().unwrap_or(1);
    if counts.iter().all(|it| **it % steps <= **it / steps) {
        counts.into_iter().for_each(|it| *it -= *it % steps);
    }
}

/// For each graph, at least one. A subgraph is called when its owner is.
pub(crate) fn of(graphs: &[SavedGraph]) -> Vec<Vec<Calls>> {
    let read = |graph: &SavedGraph| Sidecar::new(graph.read_sidecar().ok()?).ok();
    let sidecars = Vec::from_iter(graphs.iter().map(|graph| read(graph).unwrap_or_default()));
    let of_one = |own: &Sidecar| {
        let owner = own.owner().and_then(|(file, _)| graphs.iter().position(|it| it.path.ends_with(file)));
        let calls = owner.map_or(own, |at| &sidecars[at]).get("calls");
        let Some(counts) = counts(calls) else { return vec![Calls::default()] };
        let modules = json::to_integer(&calls["modules"]).unwrap_or(0);
        let mut merged = BTreeMap::<Bindings, u64>::new();
        for (mut sizes, count) in covering(counts) {
            sizes.retain(|symbol, _| own.get("symbols").get(symbol).is_some());
            merged.entry(sizes).and_modify(|it| *it = it.saturating_add(count)).or_insert(count);
        }
        if merged.is_empty() {
            merged.insert(Bindings::new(), 0);
        }
        merged.into_iter().map(|(sizes, count)| Calls { sizes, count: Some(count), modules }).collect()
    };
    sidecars.iter().map(of_one).collect()
}

fn counts(calls: &Value) -> Option<Vec<(Bindings, u64)>> {
    let row = |row: &Value| {
        let (count, sizes) = row.as_array()?.split_first()?;
        let named = calls["symbols"].as_array()?.iter().zip(sizes);
        let sizes = named.map(|(symbol, size)| Some((symbol.as_str()?.into(), json::to_integer(size)?)));
        sizes.collect::<Option<_>>().zip(json::to_integer(count))
    };
    calls["counts"].as_array()?.iter().map(row).collect()
}

/// Sizes are put in order, and into groups that do equal shares of the work, taken as the product of the sizes. The
/// member that comes nearest to a group's work, with what earlier groups have missed of theirs, gets all its calls.
fn covering(mut counts: Vec<(Bindings, u64)>) -> Vec<(Bindings, u64)> {
    if counts.len() <= MOST_SIZES {
        return counts;
    }
    let work = |sizes: &Bindings| sizes.values().map(|&size| size.max(1) as f64).product::<f64>();
    let total =
        |rows: &[(Bindings, u64)]| rows.iter().map(|(sizes, count)| work(sizes) * *count as f64).sum::<f64>();
    counts.sort_by(|a, b| work(&a.0).total_cmp(&work(&b.0)).then_with(|| a.cmp(b)));
    let (mut rest, mut chosen, mut owed) = (&counts[..], Vec::new(), 0.0);
    for groups_left in (1..=MOST_SIZES).rev() {
        let (share, mut so_far) = (total(rest) / groups_left as f64, 0.0);
        let fitting = rest.chunks(1).take_while(|row| {
            so_far += total(row);
            groups_left == 1 || so_far - total(row) / 2.0 <= share
        });
        let (group, later) = rest.split_at(fitting.count().clamp(1, rest.len() + 1 - groups_left));
        let calls = group.iter().map(|(_, count)| *count).fold(0, u64::saturating_add);
        owed += total(group);
        let distance = |sizes: &Bindings| (work(sizes) * calls as f64 - owed).abs();
        let nearest = group.iter().min_by(|a, b| distance(&a.0).total_cmp(&distance(&b.0)));
        owed -= nearest.map_or(0.0, |(sizes, _)| work(sizes) * calls as f64);
        chosen.extend(nearest.map(|(sizes, _)| (sizes.clone(), calls)));
        rest = later;
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chosen_sizes_keep_the_calls_and_nearly_the_work() {
        let mut chance = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let lengths = std::collections::BTreeSet::from_iter((0..200).map(|_| chance.i64(8..2048)));
            let row = |length| (Bindings::from([("s0".into(), length)]), chance.u64(1..20));
            let all = Vec::from_iter(lengths.into_iter().map(row));
            let chosen = covering(all.clone());
            assert_eq!(chosen.len(), MOST_SIZES);
            for (power, tolerance) in [(0, 0.0), (1, 0.01), (2, 0.05)] {
                let sum = |rows: &[(Bindings, u64)]| {
                    rows.iter().map(|(sizes, count)| sizes["s0"].pow(power) as u64 * count).sum::<u64>()
                        as f64
                };
                let error = (sum(&chosen) / sum(&all) - 1.0).abs();
                assert!(error <= tolerance, "{error} in power {power}");
            }
        }
    }

    #[test]
    fn only_a_part_of_a_step_is_cut_off() {
        for (mut counts, expected) in
            [([1000, 999, 31_975], [999, 999, 31_968]), ([10, 15, 10], [10, 15, 10])]
        {
            to_whole_steps(counts.iter_mut().collect());
            assert_eq!(counts, expected);
        }
    }
}
