//! Sets of operators, and the names that stand for them.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use recanon_ir::{Op, OpClass};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::PatternError;

/// The operators that a call may be of.
#[derive(Clone, Debug)]
pub(crate) enum OpSet {
    Any,
    Listed(Vec<Op>),
}

static BY_SHORT_NAME: LazyLock<FxHashMap<String, Vec<Op>>> = LazyLock::new(|| {
    let mut ops = FxHashMap::<String, Vec<Op>>::default();
    for op in Op::all_known().chain([Op::GET_ITEM]) {
        ops.entry(op.short_name().into()).or_default().push(op);
    }
    ops
});

/// Whether `name` is one or more whole parts of the operator's name, among them the short one.
fn answers_to(op: &Op, name: &str) -> bool {
    let full = op.name();
    let without_namespace = full.split_once('.').map_or(full, |(_, rest)| rest);
    let without_overload = full.rsplit_once('.').filter(|(packet, _)| packet.contains('.'));
    [full, without_namespace, op.short_name()].contains(&name)
        || without_overload.is_some_and(|(packet, _)| packet == name)
}

/// What `add`, `add.Tensor`, `aten.add` or `aten.add.Tensor` means, in the operator table and among `extra`.
pub(crate) fn named(name: &str, extra: &[Op]) -> Vec<Op> {
    let name = name.strip_prefix("torch.ops.").unwrap_or(name);
    let listed = name.split('.').take(2).filter_map(|part| BY_SHORT_NAME.get(part)).flatten();
    let mut ops: Vec<Op> = listed.chain(extra).filter(|op| answers_to(op, name)).cloned().collect();
    if ops.is_empty()
        && let [namespace, _, _] = name.split('.').collect::<Vec<_>>()[..]
        && !Op::all_known().any(|op| op.name().split('.').next() == Some(namespace))
    {
        ops.push(Op::torch(name));
    }
    ops
}

/// The error for a name that is no operator's, nor among `others`.
pub(crate) fn unknown(name: &str, extra: &[Op], others: &[&str]) -> PatternError {
    let name = name.strip_prefix("torch.ops.").unwrap_or(name);
    let spellings = BY_SHORT_NAME.values().flatten().chain(extra).flat_map(|op| {
        let full = op.name();
        let parts = [full.split_once('.').map(|parts| parts.1), full.rsplit_once('.').map(|parts| parts.0)];
        parts.into_iter().flatten().chain([full, op.short_name()])
    });
    PatternError::unknown("operator", name, spellings.chain(others.iter().copied()))
}

/// The row of every operator that the table lacks.
pub(crate) const NO_ROW: u16 = 0;

/// A small number for each operator of the table, and for `getitem`.
#[inline]
pub(crate) fn row(op: &Op) -> u16 {
    match op.table_row() {
        Some(row) => u16::try_from(row + 2).unwrap_or(NO_ROW),
        None => u16::from(op.class() == OpClass::GetItem),
    }
}

/// For each row, one of the upper 63 bits. Overloads share theirs, since patterns seldom tell them apart.
static BITS: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let mut bits = vec![2; Op::all_known().map(|op| usize::from(row(&op))).max().unwrap_or(1) + 1];
    for op in Op::all_known().chain([Op::GET_ITEM]) {
        bits[usize::from(row(&op))] = 2 << (FxBuildHasher.hash_one(op.short_name()) % 63);
    }
    bits
});

/// Sets of these can tell that an operator is absent, not that it is there.
#[inline]
pub(crate) fn bit(op: &Op) -> u64 {
    BITS[usize::from(row(op))]
}

impl OpSet {
    pub(crate) fn bits(&self) -> Option<u64> {
        match self {
            OpSet::Any => None,
            OpSet::Listed(ops) => Some(ops.iter().map(bit).fold(0, |bits, bit| bits | bit)),
        }
    }
}
