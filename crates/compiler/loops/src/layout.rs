//! Where the elements of a tensor lie in its storage.

use std::cmp::Reverse;

use recanon_tape::Size;

use crate::index::Index;

/// A shape with its strides and offset, counted in elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The size of each dimension.
    pub shape: Vec<Size>,
    /// The step along each.
    pub strides: Vec<Size>,
    /// The address of the first element.
    pub offset: Size,
}

pub(crate) fn signed(sizes: &[u64]) -> Vec<Size> {
    sizes.iter().map(|size| size.cast_signed().into()).collect()
}

impl Layout {
    /// Row-major.
    pub fn contiguous(shape: &[Size]) -> Layout {
        let strides = (0..shape.len()).map(|dim| shape[dim + 1..].iter().product()).collect();
        Layout { shape: shape.to_vec(), strides, offset: Size::ZERO }
    }

    /// The same order of dimensions, without gaps or repeats.
    pub fn dense(&self) -> Layout {
        let (mut strides, mut step) = (vec![Size::ONE; self.shape.len()], Size::ONE);
        for dim in self.order().into_iter().rev() {
            (strides[dim], step) = (step, step * self.shape[dim]);
        }
        Layout { shape: self.shape.clone(), strides, offset: Size::ZERO }
    }

    /// So many of it, one after the other, along a new first dimension. It must be dense.
    pub(crate) fn stacked(&self, times: Size) -> Layout {
        let (shape, strides) =
            ([&[times], &self.shape[..]].concat(), [&[self.count()], &self.strides[..]].concat());
        Layout { shape, strides, offset: Size::ZERO }
    }

    /// Without its first dimension.
    pub fn unstacked(&self) -> Layout {
        Layout { shape: self.shape[1..].to_vec(), strides: self.strides[1..].to_vec(), offset: self.offset }
    }

    /// How many elements it has.
    pub fn count(&self) -> Size {
        self.shape.iter().product()
    }

    /// How many elements a storage needs to hold it.
    pub fn storage_len(&self) -> Size {
        if self.count() == 0 {
            Size::ZERO
        } else {
            self.address(&Index::variables(&self.shape)).range().1 + 1
        }
    }

    /// Where the element at `at` lies.
    pub fn address(&self, at: &[Index]) -> Index {
        let steps = at.iter().zip(&self.strides);
        steps.fold(Index::from(self.offset), |sum, (index, &stride)| sum.plus(index, stride)).joined()
    }

    /// The dimensions with more than one element, from the slowest to the fastest. Repeated ones are slowest.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.shape.len()).filter(|&dim| self.shape[dim] > 1).collect();
        order.sort_by_key(|&dim| (self.strides[dim] != 0, Reverse(self.strides[dim])));
        order
    }

    /// Whether each dimension steps over all faster ones, so that no two elements share an address.
    pub fn is_nested(&self) -> bool {
        let reach = self.order().into_iter().rev().try_fold(Size::ZERO, |reach, dim| {
            (self.strides[dim] > reach).then(|| reach + self.strides[dim] * (self.shape[dim] - 1))
        });
        reach.is_some()
    }

    /// Whether PyTorch would call it contiguous.
    pub(crate) fn is_contiguous(&self) -> bool {
        let dense = Layout::contiguous(&self.shape).strides;
        self.count() == 0 || self.order().into_iter().all(|dim| self.strides[dim] == dense[dim])
    }

    /// The element at `address`, and the distance from it, which is 0 but in a gap. The layout must be nested.
    pub fn locate(&self, address: &Index) -> (Vec<Index>, Index) {
        let (mut at, mut rest) =
            (vec![Index::default(); self.shape.len()], address.clone().offset(-self.offset));
        for dim in self.order() {
            (at[dim], rest) = (rest.divided(self.strides[dim]), rest.modulo(self.strides[dim]));
        }
        (at, rest)
    }
}
