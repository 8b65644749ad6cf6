//! Comparing two corpora, program by program.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::side::{Program, Side};
use super::{Both, Change, PointChange, Surplus, Totals, pairing, points};
use crate::Corpus;

/// A program on one side.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PatternState {
    /// The folders that hold it.
    pub dirs: Vec<String>,
    /// What identifies it.
    pub structure_hash: String,
    /// How many values it returns.
    pub outputs: usize,
    /// The sums over its points.
    #[serde(flatten)]
    pub totals: Totals,
}

/// A program that differs, or two that are nearly the same.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PatternChange {
    /// What became of it.
    pub change: Change,
    /// The program on each side that has it.
    #[serde(flatten)]
    pub sides: Both<Option<PatternState>>,
    /// The operators that differ, if two programs were paired. Without any, wiring or arguments differ.
    pub operators: Option<Surplus>,
    /// The points that differ.
    pub points: Vec<PointChange>,
}

/// The differences between two corpora. They display as a page.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The number of distinct programs.
    pub pattern_count: Both<usize>,
    /// The number of models.
    pub model_count: Both<usize>,
    /// The sums over all points.
    pub totals: Both<Totals>,
    /// The models whose sums differ, or that one side lacks.
    pub models: BTreeMap<String, Both<Option<Totals>>>,
    /// Removed, added and then changed ones, each sorted by folder.
    pub patterns: Vec<PatternChange>,
}

/// Compares two corpora, on the current rayon pool.
pub fn compare(old: &Corpus, new: &Corpus) -> Diff {
    let (old, new) = rayon::join(|| Side::of(old), || Side::of(new));
    let sides = Both { old: &old, new: &new };
    let kept = old
        .programs
        .iter()
        .filter_map(|(hash, program)| Some(Both { old: Some(program), new: Some(new.programs.get(hash)?) }));
    let others = pairing::pair(&old.missing_from(&new), &new.missing_from(&old));
    let mut patterns: Vec<_> = kept.chain(others).filter_map(pattern_change).collect();
    patterns.sort_by_cached_key(|it| {
        (it.change, it.sides.new.iter().chain(&it.sides.old).next().map(|it| it.dirs.clone()))
    });

    let by_model = sides.map(Side::totals_by_model);
    let names: BTreeSet<&str> = by_model.old.keys().chain(by_model.new.keys()).copied().collect();
    let models = names.into_iter().map(|name| {
        (name.to_string(), Both { old: &by_model.old, new: &by_model.new }.map(|it| it.get(name).copied()))
    });
    Diff {
        pattern_count: sides.map(|side| side.programs.len()),
        model_count: Both { old: by_model.old.len(), new: by_model.new.len() },
        totals: sides.map(|side| Totals::of(side.calls())),
        models: models.filter(|(_, totals)| totals.old != totals.new).collect(),
        patterns,
    }
}

/// None if nothing differs.
fn pattern_change(programs: Both<Option<&Program>>) -> Option<PatternChange> {
    let paired = programs.old.zip(programs.new).filter(|(old, new)| old.structure_hash != new.structure_hash);
    let operators = paired.map(|(old, new)| Surplus::of(Both { old: &old.operators, new: &new.operators }));
    let points = points::changes(programs.map(|it| it.map_or(&[][..], |it| &it.calls)), paired.is_some());
    let state = |program: &Program| PatternState {
        dirs: program.dirs.iter().map(|dir| dir.to_string()).collect(),
        structure_hash: program.structure_hash.clone(),
        outputs: program.outputs,
        totals: Totals::of(&program.calls),
    };
    (paired.is_some() || !points.is_empty()).then(|| PatternChange {
        change: Change::of(&programs),
        sides: programs.map(|program| program.map(state)),
        operators,
        points,
    })
}
