//! One tensor to compute, and where it goes.

use recanon_loops::{
    Atom, Combiner, Host, Id, Index, Layout, Recipe, Reduction, Tensor, TensorId, unflatten,
};

use crate::domain::Domain;
use crate::fuser::Fuser;

/// The computing of one tensor.
#[derive(Clone, Debug)]
pub struct Task {
    /// What is computed.
    pub source: TensorId,
    /// Whose buffer it is written to: its own, a `cat`'s, a scatter's or an input's.
    pub home: TensorId,
    /// Whether it has an element for each row of its nest, and not for each element.
    pub is_per_row: bool,
    /// How many reductions in its nest it has to wait for, one after the other.
    pub phase: usize,
    pub(crate) layout: Layout,
    /// What it runs over. A reduction runs over rows and columns.
    pub(crate) shape: Vec<i64>,
    /// Its dimensions, in the order in which its nest runs over them.
    pub(crate) order: Vec<usize>,
}

/// One element, and where it goes.
#[derive(Clone)]
pub struct Store {
    /// Whose buffer is written.
    pub home: TensorId,
    /// In elements.
    pub address: Index,
    /// Rounded to the buffer's dtype.
    pub value: Id,
    /// Where it is false, nothing is written.
    pub guard: Id,
    /// What joins the value with what is there, unless it replaces that.
    pub combiner: Option<Combiner>,
}

impl Task {
    pub(crate) fn new(tensors: &[Tensor], source: TensorId, home: TensorId, layout: &Layout) -> Task {
        let (shape, order) = match &tensors[source].recipe {
            Recipe::Reduce(reduction) => {
                let Domain { rows, columns, .. } = Domain::new(reduction);
                (vec![rows, columns], vec![0, 1])
            }
            Recipe::Scatter(scatter) => (scatter.updates.shape.clone(), scatter.updates.order()),
            _ => (layout.shape.clone(), layout.order()),
        };
        Task { source, home, layout: layout.clone(), shape, order, is_per_row: false, phase: 0 }
    }

    /// The reduction that it computes, if it is one.
    pub fn reduction<'a>(&self, tensors: &'a [Tensor]) -> Option<&'a Reduction> {
        if let Recipe::Reduce(reduction) = &tensors[self.source].recipe { Some(reduction) } else { None }
    }

    pub(crate) fn is_scatter(&self, tensors: &[Tensor]) -> bool {
        matches!(tensors[self.source].recipe, Recipe::Scatter(_))
    }

    pub(crate) fn count(&self) -> i64 {
        self.shape.iter().product()
    }

    /// Whether `address`, in terms of a variable for each dimension, jumps from one element to the next.
    pub(crate) fn strides_through(&self, address: &Index) -> bool {
        address.terms.iter().any(|(atom, factor)| {
            matches!(atom, Atom::Variable { number, .. } if self.order.last() == Some(number))
                && factor.abs() >= 8
        })
    }

    /// Computes what it does at each index of its shape, for a look at what that takes.
    pub(crate) fn fuse(&self, b: &mut Fuser) {
        let at = Index::variables(&self.shape);
        match self.reduction(b.tensors) {
            Some(_) => _ = self.tuple(b, &at[0], &at[1]),
            None => _ = self.element(b, &at),
        }
    }

    /// What a reduction folds at a row and a column. Any other task has no values.
    pub fn tuple(&self, b: &mut Fuser, row: &Index, column: &Index) -> Vec<Id> {
        let Some(Reduction { extent, body, .. }) = self.reduction(b.tensors) else { return Vec::new() };
        body.apply(b, &extent.column(&extent.row(row), column)).values
    }

    fn element(&self, b: &mut Fuser, at: &[Index]) -> Store {
        let (home, Tensor { dtype, recipe, .. }) = (self.home, &b.tensors[self.source]);
        if let Recipe::Scatter(scatter) = recipe {
            let update = scatter.body.apply(b, at);
            let (value, guard) = (b.convert(update.values[0], *dtype), update.values[1]);
            let address = self.layout.address(&update.place);
            return Store { home, address, value, guard, combiner: scatter.combiner };
        }
        let (address, value) = (self.layout.address(at), b.read(self.source, *dtype, at.to_vec()));
        Store { home, address, value, guard: b.truth(true), combiner: None }
    }

    /// The element at a place in its order. Not for a reduction.
    pub fn nth(&self, b: &mut Fuser, flat: &Index) -> Store {
        self.element(b, &unflatten(flat, &self.shape, &self.order))
    }
}
