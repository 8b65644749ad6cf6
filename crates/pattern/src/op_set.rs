//! Sets of operators, and the names that stand for them.

use std::sync::LazyLock;

use recanon_ir::Op;
use rustc_hash::FxHashMap;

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

/// One of the upper 63 bits for each operator. Sets of these can tell that an operator is absent, not that it is there.
pub(crate) fn bit(op: &Op) -> u64 {
    op.table_row().map_or(2, |row| 2 << (row % 63))
}

impl OpSet {
    pub(crate) fn bits(&self) -> Option<u64> {
        match self {
            OpSet::Any => None,
            OpSet::Listed(ops) => Some(ops.iter().map(bit).fold(0, |bits, bit| bits | bit)),
        }
    }
}
