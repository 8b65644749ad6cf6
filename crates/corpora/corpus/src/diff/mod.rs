//! What has changed between two corpora. Programs and points are compared by content, so names, grouping and
//! the choice of which constants are parameters make no difference.

mod pairing;
mod points;
mod side;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::Corpus;
pub use points::{PointChange, PointState};
use side::{Program, Side};

/// A thing before and after.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Both<T> {
    /// Before.
    pub old: T,
    /// After.
    pub new: T,
}

impl<T> Both<T> {
    fn map<U>(self, convert: impl Fn(T) -> U) -> Both<U> {
        Both { old: convert(self.old), new: convert(self.new) }
    }
}

/// What became of a pattern or a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// Only the old side has it.
    Removed,
    /// Only the new side has it.
    Added,
    /// Both have it, differently.
    Changed,
}

impl Change {
    /// By which sides have the thing.
    pub fn of<T>(sides: &Both<Option<T>>) -> Change {
        match sides {
            Both { old: None, .. } => Change::Added,
            Both { new: None, .. } => Change::Removed,
            _ => Change::Changed,
        }
    }
}

/// What only one side has of something, each with how many more it has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Surplus {
    /// Of the old side.
    pub removed: BTreeMap<String, usize>,
    /// Of the new side.
    pub added: BTreeMap<String, usize>,
}

impl Surplus {
    fn of<T: AsRef<str>>(sides: Both<&[T]>) -> Surplus {
        let mut balance = BTreeMap::<&str, isize>::new();
        for (items, step) in [(sides.old, -1), (sides.new, 1)] {
            items.iter().for_each(|item| *balance.entry(item.as_ref()).or_default() += step);
        }
        let with_sign = |sign: isize| {
            let items = balance.iter().filter(|(_, count)| count.signum() == sign);
            items.map(|(item, count)| (item.to_string(), count.unsigned_abs())).collect()
        };
        Surplus { removed: with_sign(-1), added: with_sign(1) }
    }

    /// Whether the sides have the same.
    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.added.is_empty()
    }
}

/// The sums over some points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// The distinct points.
    pub points: usize,
    /// How often models run them; 1 for each capture whose count was not recorded.
    pub occurrences: u64,
    /// What those runs move.
    pub bytes: u64,
    /// The points that `bytes` leaves out, because theirs are unknown.
    pub points_without_bytes: usize,
}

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

/// The differences between two corpora.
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
