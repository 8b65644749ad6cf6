//! Something before and after.

use std::collections::BTreeMap;

use serde::Serialize;

/// A thing before and after.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Both<T> {
    /// Before.
    pub old: T,
    /// After.
    pub new: T,
}

impl<T> Both<T> {
    pub(super) fn map<U>(self, convert: impl Fn(T) -> U) -> Both<U> {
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
    pub(super) fn of<T: AsRef<str>>(sides: Both<&[T]>) -> Surplus {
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
