use std::borrow::Cow;

use super::error::{InferError, Result, misfit};
use super::layout;
use super::promotion::result_type;
use super::sizes::{Numbers, Sizes};
use super::types::Types;
use crate::{Arg, DType, MemoryFormat, Node, Scalar, Slot, TensorSpec};

/// A tensor, and its dimensions as `S` has them.
pub(super) type Shaped<'a, S> = (&'a TensorSpec, Cow<'a, [<S as Sizes>::Dim]>);

/// The arguments of one call, by slot name, as a shape rule or a lowering wants them. It is not public API.
#[doc(hidden)]
pub struct Call<'a> {
    node: &'a Node,
    types: &'a Types,
}

fn wrong<T>(slot: &str, expected: &str) -> Result<T> {
    misfit(format!("`{slot}` must be {expected}"))
}

impl<'a> Call<'a> {
    pub fn new(node: &'a Node, types: &'a Types) -> Call<'a> {
        Call { node, types }
    }

    /// `None` also for a slot that the schema does not have, so that overloads can share a rule.
    pub fn arg(&self, slot: &str) -> &'a Arg {
        self.node.named_slot(slot).map_or(&Arg::None, |arg| self.types.constant(arg))
    }

    pub(super) fn slots(&self) -> &'static [Slot] {
        self.node.op.slots().unwrap_or_default()
    }

    pub fn has(&self, slot: &str) -> bool {
        *self.arg(slot) != Arg::None
    }

    /// The first argument, which is a tensor for most operators.
    pub(super) fn input(&self) -> Result<&'a TensorSpec> {
        Ok(self.shaped_input(&Numbers)?.0)
    }

    pub(super) fn shaped_input<S: Sizes>(&self, sizes: &S) -> Result<Shaped<'a, S>> {
        let input = self.node.slot(0).and_then(|arg| self.try_shaped(arg, sizes));
        input.map_or_else(|| wrong(self.slots().first().map_or("", Slot::name), "a tensor"), Ok)
    }

    pub(super) fn shaped<S: Sizes>(&self, slot: &str, sizes: &S) -> Result<Shaped<'a, S>> {
        self.try_shaped(self.arg(slot), sizes).map_or_else(|| wrong(slot, "a tensor"), Ok)
    }

    pub(super) fn try_shaped<S: Sizes>(&self, arg: &Arg, sizes: &S) -> Option<Shaped<'a, S>> {
        let tensor = self.types.tensor(arg)?;
        Some((tensor, sizes.shape(arg.as_value()?, tensor)))
    }

    /// The arguments in the order of the schema, with constants in place of the values that name them.
    pub(super) fn args(&self) -> impl Iterator<Item = (&'static Slot, &'a Arg)> + use<'a> {
        let (node, types) = (self.node, self.types);
        let slots = self.slots().iter().enumerate();
        slots.filter_map(move |(index, slot)| Some((slot, types.constant(node.slot(index)?))))
    }

    pub(super) fn input_storage_bytes(&self) -> u64 {
        self.node.slot(0).map_or(0, |arg| self.types.storage_bytes(arg))
    }

    pub(super) fn try_tensor(&self, slot: &str) -> Option<&'a TensorSpec> {
        self.types.tensor(self.arg(slot))
    }

    pub fn tensor(&self, slot: &str) -> Result<&'a TensorSpec> {
        self.try_tensor(slot).map_or_else(|| wrong(slot, "a tensor"), Ok)
    }

    /// A list of tensors and `None`s.
    pub(super) fn tensors<S: Sizes>(&self, slot: &str, sizes: &S) -> Result<Vec<Option<Shaped<'a, S>>>> {
        let item =
            |item: &Arg| if *item == Arg::None { Some(None) } else { self.try_shaped(item, sizes).map(Some) };
        match self.arg(slot) {
            Arg::List(items) if let Some(tensors) = items.iter().map(item).collect() => Ok(tensors),
            _ => wrong(slot, "a list of tensors"),
        }
    }

    pub fn number(&self, slot: &str) -> Result<Scalar> {
        match self.arg(slot) {
            Arg::Scalar(value) => Ok(*value),
            // PyTorch reads the value out of a tensor that is passed for a number.
            _ if self.try_tensor(slot).is_some_and(|tensor| tensor.element_count() == 1) => {
                Err(InferError::NoRule)
            }
            _ => wrong(slot, "a number"),
        }
    }

    pub fn flag(&self, slot: &str) -> bool {
        matches!(self.arg(slot), Arg::Scalar(value) if value.as_f64() != 0.0)
    }

    pub fn int(&self, slot: &str) -> Result<i64> {
        self.number(slot)?.as_i64().map_or_else(|| wrong(slot, "an integer"), Ok)
    }

    pub fn int_or(&self, slot: &str, default: i64) -> Result<i64> {
        if self.has(slot) { self.int(slot) } else { Ok(default) }
    }

    pub(super) fn size(&self, slot: &str) -> Result<u64> {
        self.int(slot)?.try_into().or_else(|_| wrong(slot, "at least 0"))
    }

    /// A list of integers; one integer counts as a list of one.
    pub fn ints(&self, slot: &str) -> Result<Vec<i64>> {
        match self.arg(slot) {
            Arg::List(items) if items.iter().any(|item| self.types.tensor(item).is_some()) => {
                Err(InferError::NoRule)
            }
            list @ Arg::List(_) => {
                self.types.ints(list).map_or_else(|| wrong(slot, "a list of integers"), Ok)
            }
            _ => Ok(vec![self.int(slot)?]),
        }
    }

    pub(super) fn sizes(&self, slot: &str) -> Result<Vec<u64>> {
        self.ints(slot)?
            .into_iter()
            .map(|size| size.try_into().or_else(|_| wrong(slot, "free of negative numbers")))
            .collect()
    }

    /// A dimension of a tensor of `rank` dimensions, counted from the front.
    pub fn dim(&self, slot: &str, rank: usize) -> Result<usize> {
        wrap_dim(self.int(slot)?, rank)
    }

    /// Distinct dimensions. As in PyTorch, a tensor of rank 0 has a dimension 0 for this purpose.
    pub fn dims(&self, slot: &str, rank: usize) -> Result<Vec<usize>> {
        let mut dims = Vec::new();
        for dim in self.ints(slot)? {
            let dim = wrap_dim(dim, rank.max(1))?;
            if dims.contains(&dim) {
                return misfit(format!("dimension {dim} is given twice"));
            }
            dims.push(dim);
        }
        Ok(dims)
    }

    /// A list with one entry for each of `count` dimensions, given as one number or as all of them.
    pub fn per_dimension(&self, slot: &str, count: usize, default: &[u64]) -> Result<Vec<u64>> {
        let given = if self.has(slot) { self.sizes(slot)? } else { Vec::new() };
        match if given.is_empty() { default } else { &given } {
            &[one] => Ok(vec![one; count]),
            all if all.len() == count => Ok(all.to_vec()),
            _ => misfit(format!("`{slot}` must have 1 or {count} entries")),
        }
    }

    /// How many dimensions the images of a pooling call have.
    pub fn sides(&self) -> usize {
        let named = if self.node.op.name().contains("pool3d") { 3 } else { 2 };
        self.has("kernel_size")
            .then(|| self.ints("kernel_size").ok())
            .flatten()
            .map_or(named, |it| it.len().max(named))
    }

    /// The tensors among the operands of a pointwise operator, and the type that all operands promote to.
    pub fn operands(&self) -> Result<(Vec<&'a TensorSpec>, DType)> {
        let (mut tensors, mut numbers) = (Vec::new(), Vec::new());
        for (slot, arg) in self.args().filter(|(slot, arg)| slot.is_promoted() && **arg != Arg::None) {
            match self.types.tensor(arg) {
                Some(tensor) => tensors.push(tensor),
                None => numbers.push(self.number(slot.name())?),
            }
        }
        let Some(promoted) = result_type(&tensors, &numbers) else { return misfit("it has no operand") };
        Ok((tensors, promoted))
    }

    pub(super) fn dtype_or(&self, default: DType) -> DType {
        if let Arg::DType(dtype) = self.arg("dtype") { *dtype } else { default }
    }

    pub(super) fn memory_format(&self) -> MemoryFormat {
        if let Arg::MemoryFormat(format) = self.arg("memory_format") {
            *format
        } else {
            MemoryFormat::Preserve
        }
    }
}

fn wrap_dim(dim: i64, rank: usize) -> Result<usize> {
    match layout::wrap(dim, rank as u64) {
        Some(dim) => Ok(dim as usize),
        None => misfit(format!("there is no dimension {dim} among {rank}")),
    }
}
