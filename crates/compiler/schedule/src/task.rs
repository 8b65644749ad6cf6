//! One tensor to compute, and where it goes.

use recanon_loops::{
    Atom, Combiner, Extent, Host, Id, Index, Layout, Recipe, Reduction, Tensor, TensorId, unflatten,
};
use recanon_tape::Size;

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
    /// Whether it is a reduction that keeps the columns of its nest, and folds the rows.
    pub is_crossing: bool,
    /// If it is a sum of exponentials that keeps pace with the maximum which they are taken from: that reduction.
    /// Its tuples are then the maximum's.
    pub peak: Option<Box<Task>>,
    pub(crate) layout: Layout,
    /// What it runs over. A reduction or a scan runs over its nest's rows and columns.
    pub(crate) shape: Vec<Size>,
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

fn own_domain(tensor: &Tensor) -> Option<Domain> {
    match &tensor.recipe {
        Recipe::Reduce(reduction) => Some(Domain::new(reduction)),
        _ => tensor.as_scan().map(|(_, extent)| Domain::of(&extent)),
    }
}

impl Task {
    pub(crate) fn new(tensors: &[Tensor], source: TensorId, home: TensorId, layout: &Layout) -> Task {
        let (shape, order) = match (own_domain(&tensors[source]), &tensors[source].recipe) {
            (Some(Domain { rows, columns, .. }), _) => (vec![rows, columns], vec![0, 1]),
            (None, Recipe::Scatter(scatter)) => (scatter.updates.shape.clone(), scatter.updates.order()),
            (None, _) => (layout.shape.clone(), layout.order()),
        };
        let layout = layout.clone();
        Task {
            source,
            home,
            layout,
            shape,
            order,
            is_per_row: false,
            is_crossing: false,
            peak: None,
            phase: 0,
        }
    }

    pub(crate) fn crossing(self) -> Task {
        Task { is_crossing: true, shape: self.shape.iter().rev().copied().collect(), ..self }
    }

    /// That which its nest must have.
    pub(crate) fn domain(&self, tensors: &[Tensor]) -> Option<Domain> {
        let own = own_domain(&tensors[self.source])?;
        if self.is_crossing { own.crossed() } else { Some(own) }
    }

    pub(crate) fn is_scan(&self, tensors: &[Tensor]) -> bool {
        matches!(tensors[self.source].recipe, Recipe::Scan(_))
    }

    /// Whether it joins tuples, as reductions and scans do.
    pub(crate) fn has_tuples(&self, tensors: &[Tensor]) -> bool {
        self.reduction(tensors).is_some() || self.is_scan(tensors)
    }

    /// The reduction that it computes, if it is one.
    pub fn reduction<'a>(&self, tensors: &'a [Tensor]) -> Option<&'a Reduction> {
        if let Recipe::Reduce(reduction) = &tensors[self.source].recipe { Some(reduction) } else { None }
    }

    pub(crate) fn is_scatter(&self, tensors: &[Tensor]) -> bool {
        matches!(tensors[self.source].recipe, Recipe::Scatter(_))
    }

    pub(crate) fn count(&self) -> Size {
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
        match self.has_tuples(b.tensors) {
            true => _ = self.tuple(b, &at[0], &at[1]),
            false => _ = self.element(b, &at),
        }
    }

    /// What a reduction or a scan joins at a row and a column of its nest. Any other task has no values.
    pub fn tuple(&self, b: &mut Fuser, row: &Index, column: &Index) -> Vec<Id> {
        if let Some(peak) = &self.peak {
            return peak.tuple(b, row, column);
        }
        let (row, column) = if self.is_crossing { (column, row) } else { (row, column) };
        let (tensors, at) = (b.tensors, |extent: &Extent| extent.column(&extent.row(row), column));
        match (self.reduction(tensors), tensors[self.source].as_scan()) {
            (Some(Reduction { extent, body, .. }), _) => body.apply(b, &at(extent)).values,
            (_, Some((scan, extent))) => scan.body.apply(b, &at(&extent)).values,
            _ => Vec::new(),
        }
    }

    /// For a scan: where the first member of its result lies for a row and a column.
    pub fn scanned_place(&self, tensors: &[Tensor], row: &Index, column: &Index) -> Option<Index> {
        let (_, extent) = tensors[self.source].as_scan()?;
        Some(extent.layout.address(&extent.column(&extent.row(row), column)))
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
