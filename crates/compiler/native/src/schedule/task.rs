//! One tensor to compute, and where it goes.

use crate::builder::Builder;
use crate::index::{Atom, Index, unflatten};
use crate::layout::Layout;
use crate::scalar::Id;
use crate::tensor::{Recipe, Reduction, Tensor, TensorId};

#[derive(Clone)]
pub(crate) struct Task {
    pub(crate) source: TensorId,
    /// Whose buffer it is written to: its own, a `cat`'s, a scatter's or an input's.
    pub(crate) home: TensorId,
    pub(super) layout: Layout,
    /// Its dimensions, in the order in which its nest runs over them.
    pub(crate) order: Vec<usize>,
    /// Whether it has an element for each row of its nest, and not for each element.
    pub(crate) is_per_row: bool,
    /// How many reductions in its nest it has to wait for, one after the other.
    pub(crate) phase: usize,
}

#[derive(Clone)]
pub(crate) struct Store {
    pub(crate) home: TensorId,
    pub(crate) address: Index,
    pub(crate) value: Id,
    pub(crate) guard: Id,
    pub(crate) accumulates: bool,
}

impl Task {
    pub(crate) fn new(tensors: &[Tensor], source: TensorId, home: TensorId, layout: &Layout) -> Task {
        let order =
            if let Recipe::Scatter(scatter) = &tensors[source].recipe { &scatter.updates } else { layout };
        Task { source, home, layout: layout.clone(), order: order.order(), is_per_row: false, phase: 0 }
    }

    pub(crate) fn reduction<'a>(&self, tensors: &'a [Tensor]) -> Option<&'a Reduction> {
        if let Recipe::Reduce(reduction) = &tensors[self.source].recipe { Some(reduction) } else { None }
    }

    pub(crate) fn is_scatter(&self, tensors: &[Tensor]) -> bool {
        matches!(tensors[self.source].recipe, Recipe::Scatter(_))
    }

    /// What it runs over.
    pub(crate) fn shape(&self, tensors: &[Tensor]) -> Vec<i64> {
        match &tensors[self.source].recipe {
            Recipe::Reduce(reduction) => vec![reduction.domain.rows, reduction.domain.columns],
            Recipe::Scatter(scatter) => scatter.updates.shape.clone(),
            _ => self.layout.shape.clone(),
        }
    }

    /// Whether `address`, in terms of a variable for each dimension, jumps from one element to the next.
    pub(super) fn strides_through(&self, address: &Index) -> bool {
        address.terms.iter().any(|(atom, factor)| {
            matches!(atom, Atom::Variable { number, .. } if self.order.last() == Some(number))
                && factor.abs() >= 8
        })
    }

    /// The element at `at`. Of a reduction, only the value that is folded means anything.
    pub(crate) fn element(&self, b: &mut Builder, at: &[Index]) -> Store {
        let (address, value, guard, accumulates) = match &b.tensors[self.source].recipe {
            Recipe::Reduce(reduction) => (0.into(), (reduction.body)(b, at), b.truth(true), false),
            Recipe::Scatter(scatter) => {
                let update = (scatter.body)(b, at);
                let dtype = b.tensors[self.home].dtype;
                let value = b.convert(update.value, dtype);
                (self.layout.address(&update.at), value, update.guard, scatter.accumulates)
            }
            _ => (self.layout.address(at), b.read(self.source, at.to_vec()), b.truth(true), false),
        };
        Store { home: self.home, address, value, guard, accumulates }
    }

    /// The element at a place in its order. Not for a reduction.
    pub(crate) fn nth(&self, b: &mut Builder, flat: &Index) -> Store {
        self.element(b, &unflatten(flat, &self.shape(b.tensors), &self.order))
    }
}
