//! The arguments of one call by their slots, with their numbers traced. Those that come plain are fixed.

use recanon_ir::{Arg, Call, DType, InferError, Node};
use recanon_tape::{Number, Size};

use super::inferred::{Inferred, Spec};
use super::lowering::Result;

pub(super) struct Arguments<'a> {
    node: &'a Node,
    inferred: &'a Inferred,
    /// Its numbers are plain. It says what is wrong with an argument.
    call: Call<'a>,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(node: &'a Node, inferred: &'a Inferred) -> Self {
        Arguments { node, inferred, call: Call::new(node, &inferred.types) }
    }

    /// As the graph spells it.
    pub(super) fn arg(&self, slot: &str) -> &'a Arg {
        self.node.named_slot(slot).unwrap_or(&Arg::None)
    }

    pub(super) fn has(&self, slot: &str) -> bool {
        self.call.has(slot)
    }

    pub(super) fn tensor(&self, slot: &str) -> Option<Spec> {
        self.inferred.tensor(self.arg(slot))
    }

    pub(super) fn try_number(&self, slot: &str) -> Option<Number> {
        self.inferred.number(self.arg(slot))
    }

    pub(super) fn number(&self, slot: &str) -> Result<Number> {
        self.call.number(slot).and(self.try_number(slot).ok_or(InferError::NoRule))
    }

    pub(super) fn flag(&self, slot: &str) -> bool {
        self.try_number(slot).is_some_and(|it| it.as_f64() != 0.0)
    }

    pub(super) fn int(&self, slot: &str) -> Result<Size> {
        self.call.int(slot).and(self.number(slot)?.as_i64().ok_or(InferError::NoRule))
    }

    pub(super) fn int_or(&self, slot: &str, default: impl Into<Size>) -> Result<Size> {
        if self.has(slot) { self.int(slot) } else { Ok(default.into()) }
    }

    pub(super) fn ints(&self, slot: &str) -> Result<Vec<Size>> {
        let numbers = self.inferred.numbers(self.arg(slot));
        let sizes = numbers.and_then(|all| all.into_iter().map(Number::as_i64).collect());
        self.call.ints(slot).and(sizes.ok_or(InferError::NoRule))
    }

    pub(super) fn dim(&self, slot: &str, rank: usize) -> Result<usize> {
        self.fixing(slot).dim(slot, rank)
    }

    pub(super) fn dims(&self, slot: &str, rank: usize) -> Result<Vec<usize>> {
        self.fixing(slot).dims(slot, rank)
    }

    pub(super) fn per_dimension(&self, slot: &str, count: usize, default: &[u64]) -> Result<Vec<u64>> {
        self.fixing(slot).per_dimension(slot, count, default)
    }

    /// How many dimensions the images of a pooling call have.
    pub(super) fn sides(&self) -> usize {
        self.call.sides()
    }

    /// The type that the operands of a pointwise operator promote to.
    pub(super) fn promoted(&self) -> Result<DType> {
        Ok(self.call.operands()?.1)
    }

    fn fixing(&self, slot: &str) -> &Call<'a> {
        self.inferred.numbers(self.arg(slot)).into_iter().flatten().for_each(|it| _ = it.fixed());
        &self.call
    }
}
