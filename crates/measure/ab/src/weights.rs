//! Which models are confirmed on their whole graphs, and which unchanged points need a time for their models' totals.

use std::collections::{BTreeMap, HashSet};

use recanon_corpus::{Chosen, Corpus, Point};
use recanon_report::MODEL_COVERAGE;

/// The models that the `chosen` points cover and that run one of the `movers`, each with the names of its points.
pub(crate) fn moved_models<'a>(
    corpus: &'a Corpus,
    chosen: &[Chosen],
    movers: &HashSet<String>,
) -> BTreeMap<&'a str, Vec<String>> {
    let chosen = HashSet::<_>::from_iter(chosen.iter().map(|it| it.place.name()));
    let mut models = BTreeMap::<&str, Vec<(String, f64)>>::new();
    for pattern in &corpus.patterns {
        for Point { id, usages, .. } in &pattern.points {
            for usage in usages {
                models
                    .entry(&usage.model)
                    .or_default()
                    .push((format!("{}@{id}", pattern.name), usage.weight as f64));
            }
        }
    }
    models.retain(|_, uses| {
        let covered: f64 = uses.iter().filter(|(name, _)| chosen.contains(name)).map(|(_, runs)| runs).sum();
        uses.iter().any(|(name, _)| movers.contains(name))
            && covered >= MODEL_COVERAGE * uses.iter().map(|it| it.1).sum::<f64>()
    });
    models
        .into_iter()
        .map(|(model, uses)| (model, uses.into_iter().map(|(name, _)| name).collect()))
        .collect()
}
