//! Which unchanged points need a time, for their models' totals.

use std::collections::{HashMap, HashSet};

use recanon_corpus::{Chosen, Corpus, Point};
use recanon_report::MODEL_COVERAGE;

/// The names of the `chosen` points whose models are covered by them, and run one of the `movers`.
pub(crate) fn needed(corpus: &Corpus, chosen: &[Chosen], movers: &HashSet<String>) -> HashSet<String> {
    let chosen = HashSet::<_>::from_iter(chosen.iter().map(|it| it.place.name()));
    let mut models = HashMap::<&str, Vec<(String, f64)>>::new();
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
    let is_weighed = |uses: &Vec<(String, f64)>| {
        let covered: f64 = uses.iter().filter(|(name, _)| chosen.contains(name)).map(|(_, runs)| runs).sum();
        uses.iter().any(|(name, _)| movers.contains(name))
            && covered >= MODEL_COVERAGE * uses.iter().map(|it| it.1).sum::<f64>()
    };
    models.into_values().filter(is_weighed).flatten().map(|(name, _)| name).collect()
}
