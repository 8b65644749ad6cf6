//! Where a change fires on regions and not on the whole graph that has them, or the reverse.

use std::collections::HashMap;

use recanon_sweep::{Code, PartKind};
use recanon_text::count;

use super::PointChange;

fn code_of(change: &PointChange) -> Option<Code> {
    change.pair?.code
}

/// A sentence for each such graph.
pub(super) fn disagreements(graphs: &[PointChange], points: &[PointChange]) -> Vec<String> {
    if graphs.is_empty() {
        return Vec::new();
    }
    let codes = &HashMap::<_, _>::from_iter(points.iter().map(|it| (it.name(), code_of(it))));
    let of_graph = |graph: &PointChange| {
        let model = &*graph.share?.model;
        // Only a graph that was timed says which regions are its own, and those of its model are a superset.
        let regions: Vec<String> = match graph.split {
            Some(split) => split
                .parts
                .iter()
                .filter(|it| it.kind == PartKind::Region)
                .map(|it| it.name.clone())
                .collect(),
            None => points.iter().filter(|it| it.models.contains(&model)).map(PointChange::name).collect(),
        };
        let with = |code| regions.iter().filter(move |name| codes.get(*name) == Some(&Some(code)));
        let mut siblings = graphs.iter().filter(|it| it.share.is_some_and(|it| it.model == model));
        let is_telling = graph.split.is_some() || siblings.all(|it| code_of(it) == Some(Code::Same));
        match (code_of(graph)?, with(Code::Changed).next()) {
            (Code::Same, Some(first)) if is_telling => Some(format!(
                "{} is the same, though the change fires on {}, such as {first}",
                graph.name(),
                count(with(Code::Changed).count(), "region")
            )),
            (Code::Changed, None) if with(Code::Same).count() == regions.len() => {
                Some(format!("{} has changed, though the change fires on none of its regions", graph.name()))
            }
            _ => None,
        }
    };
    let mut sentences = Vec::from_iter(graphs.iter().filter_map(of_graph));
    sentences.sort();
    sentences
}
