use super::{InferError, Result, Types, layout, misfit};
use crate::{Arg, DType, MemoryFormat, Node, Scalar, Slot, TensorSpec};

/// The arguments of one call, by slot name, as a shape rule wants them.
pub(crate) struct Call<'a> {
    node: &'a Node,
    types: &'a Types,
}

fn wrong<T>(slot: &str, expected: &str) -> Result<T> {
    misfit(format!("`{slot}` must be {expected}"))
}

impl<'a> Call<'a> {
    pub(super) fn new(node: &'a Node, types: &'a Types) -> Call<'a> {
        Call { node, types }
    }

    /// `None` also for a slot that the schema does not have, so that overloads can share a rule.
    pub(super) fn arg(&self, slot: &str) -> &'a Arg {
        self.node.named_slot(slot).map_or(&Arg::None, |arg| self.types.constant(arg))
    }

    pub(super) fn slots(&self) -> &'static [Slot] {
        self.node.op.slots().unwrap_or_default()
    }

    pub(super) fn has(&self, slot: &str) -> bool {
        *self.arg(slot) != Arg::None
    }

    /// The first argument, which is a tensor for most operators.
    pub(super) fn input(&self) -> Result<&'a TensorSpec> {
        self.tensor(self.slots().first().map_or("", Slot::name))
    }

    pub(super) fn input_storage_bytes(&self) -> u64 {
        self.node.slot(0).map_or(0, |arg| self.types.storage_bytes(arg))
    }

    pub(super) fn try_tensor(&self, slot: &str) -> Option<&'a TensorSpec> {
        self.types.tensor(self.arg(slot))
    }

    pub(super) fn tensor(&self, slot: &str) -> Result<&'a TensorSpec> {
        self.try_tensor(slot).map_or_else(|| wrong(slot, "a tensor"), Ok)
    }

    /// A list of tensors and `None`s.
    pub(super) fn tensors(&self, slot: &str) -> Result<Vec<Option<&'a TensorSpec>>> {
        let item =
            |item: &Arg| if *item == Arg::None { Some(None) } else { self.types.tensor(item).map(Some) };
        match self.arg(slot) {
            Arg::List(items) if let Some(tensors) = items.iter().map(item).collect() => Ok(tensors),
            _ => wrong(slot, "a list of tensors"),
        }
    }

    pub(super) fn number(&self, slot: &str) -> Result<Scalar> {
        match self.arg(slot) {
            Arg::Scalar(value) => Ok(*value),
            // PyTorch reads the value out of a tensor that is passed for a number.
            _ if self.try_tensor(slot).is_some_and(|tensor| tensor.element_count() == 1) => {
                Err(InferError::NoRule)
            }
            _ => wrong(slot, "a number"),
        }
    }

    pub(super) fn flag(&self, slot: &str) -> bool {
        matches!(self.arg(slot), Arg::Scalar(value) if value.as_f64() != 0.0)
    }

    pub(super) fn int(&self, slot: &str) -> Result<i64> {
        self.number(slot)?.as_i64().map_or_else(|| wrong(slot, "an integer"), Ok)
    }

    pub(super) fn int_or(&self, slot: &str, default: i64) -> Result<i64> {
        if self.has(slot) { self.int(slot) } else { Ok(default) }
    }

    pub(super) fn size(&self, slot: &str) -> Result<u64> {
        self.int(slot)?.try_into().or_else(|_| wrong(slot, "at least 0"))
    }

    /// A list of integers; one integer counts as a list of one.
    pub(super) fn ints(&self, slot: &str) -> Result<Vec<i64>> {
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
    pub(super) fn dim(&self, slot: &str, rank: usize) -> Result<usize> {
        wrap_dim(self.int(slot)?, rank)
    }

    /// Distinct dimensions. As in PyTorch, a tensor of rank 0 has a dimension 0 for this purpose.
    pub(super) fn dims(&self, slot: &str, rank: usize) -> Result<Vec<usize>> {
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
