//! Where the elements of a tensor lie in its storage.

use std::cmp::Reverse;

use recanon_ir::TensorSpec;

use crate::index::Index;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) shape: Vec<i64>,
    pub(crate) strides: Vec<i64>,
    pub(crate) offset: i64,
}

impl From<&TensorSpec> for Layout {
    fn from(spec: &TensorSpec) -> Layout {
        Layout { shape: signed(spec.shape()), strides: signed(spec.strides()), offset: spec.offset() as i64 }
    }
}

pub(crate) fn signed(sizes: &[u64]) -> Vec<i64> {
    sizes.iter().map(|&size| size as i64).collect()
}

impl Layout {
    pub(crate) fn contiguous(shape: &[i64]) -> Layout {
        let strides = (0..shape.len()).map(|dim| shape[dim + 1..].iter().product()).collect();
        Layout { shape: shape.to_vec(), strides, offset: 0 }
    }

    /// The same order of dimensions, without gaps or repeats.
    pub(crate) fn dense(&self) -> Layout {
        let (mut strides, mut step) = (vec![1; self.shape.len()], 1);
        for dim in self.order().into_iter().rev() {
            (strides[dim], step) = (step, step * self.shape[dim]);
        }
        Layout { shape: self.shape.clone(), strides, offset: 0 }
    }

    pub(crate) fn count(&self) -> i64 {
        self.shape.iter().product()
    }

    pub(crate) fn storage_len(&self) -> i64 {
        if self.count() == 0 { 0 } else { self.address(&Index::variables(&self.shape)).range().1 + 1 }
    }

    pub(crate) fn address(&self, at: &[Index]) -> Index {
        let steps = at.iter().zip(&self.strides);
        steps.fold(Index::from(self.offset), |sum, (index, &stride)| sum.plus(index, stride)).joined()
    }

    /// The dimensions with more than one element, from the slowest to the fastest. Repeated ones are slowest.
    pub(crate) fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.shape.len()).filter(|&dim| self.shape[dim] > 1).collect();
        order.sort_by_key(|&dim| (self.strides[dim] != 0, Reverse(self.strides[dim])));
        order
    }

    /// Whether each dimension steps over all faster ones, so that no two elements share an address.
    pub(crate) fn is_nested(&self) -> bool {
        let reach = self.order().into_iter().rev().try_fold(0, |reach, dim| {
            (self.strides[dim] > reach).then(|| reach + self.strides[dim] * (self.shape[dim] - 1))
        });
        reach.is_some()
    }

    /// The element at `address`, and the distance from it, which is 0 but in a gap. The layout must be nested.
    pub(crate) fn locate(&self, address: &Index) -> (Vec<Index>, Index) {
        let (mut at, mut rest) =
            (vec![Index::default(); self.shape.len()], address.clone().offset(-self.offset));
        for dim in self.order() {
            (at[dim], rest) = (rest.divided(self.strides[dim]), rest.modulo(self.strides[dim]));
        }
        (at, rest)
    }
}
