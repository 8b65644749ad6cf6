//! Names for a pattern's values, as a v3 capture has them. They depend on the graph and not on who captured it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Op, Param};

/// Python's keywords and builtins that are also operators' names, and what `repro.py` needs for itself.
const RESERVED: &str = "abs all and any complex device from if in inf is len math max min nan not operator or pow \
                        range round self set slice sum torch";

/// Hands out the names of one graph, none twice.
#[derive(Debug, Default)]
pub struct ValueNames {
    counts: FxHashMap<String, usize>,
    taken: FxHashSet<String>,
}

impl ValueNames {
    /// The next input: `arg0_1`.
    pub fn input(&mut self) -> String {
        self.next("arg", |count| format!("arg{count}_1"))
    }

    /// The next lifted shape: `_shape_param_0`.
    pub fn shape(&mut self) -> String {
        self.next("_shape_param", |count| format!("_shape_param_{count}"))
    }

    /// The next lifted constant, which fills `slot`.
    pub fn lifted(&mut self, slot: &str) -> String {
        let prefix = Param::LIFTED_PREFIX;
        self.next(prefix, |count| format!("{prefix}{}_{count}", if slot.is_empty() { "value" } else { slot }))
    }

    /// The next call of `op`: `add`, `add_1`.
    pub fn node(&mut self, op: &Op) -> String {
        let stem = op.short_name();
        let is_reserved = RESERVED.split(' ').any(|reserved| reserved == stem);
        self.next(stem, |count| match count + usize::from(is_reserved) {
            0 => stem.into(),
            number => format!("{stem}_{number}"),
        })
    }

    fn next(&mut self, family: &str, spell: impl Fn(usize) -> String) -> String {
        let count = self.counts.entry(family.into()).or_default();
        loop {
            let name = spell(*count);
            *count += 1;
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}
