//! What the shape rules have in common.

use super::call::Call;
use super::error::{Result, misfit};
use super::layout;
use super::sizes::{Dim, Sizes};
use crate::{DType, MemoryFormat};

pub(super) fn contiguous<S: Sizes>(dtype: DType, shape: Vec<S::Dim>) -> Result<S::Output> {
    in_format::<S>(dtype, shape, MemoryFormat::Contiguous)
}

pub(super) fn in_format<S: Sizes>(
    dtype: DType,
    shape: Vec<S::Dim>,
    format: MemoryFormat,
) -> Result<S::Output> {
    S::tensor(shape.into(), |shape| layout::in_format(dtype, shape.into(), format))
}

/// A new tensor of the shape of the first argument, with its dimensions in the same order.
pub(super) fn like_input<S: Sizes>(call: &Call, dtype: DType, sizes: &S) -> Result<S::Output> {
    let (input, shape) = call.shaped_input(sizes)?;
    S::tensor(shape, |_| layout::like(input, dtype, MemoryFormat::Preserve))
}

fn have_same_sizes<D: Dim>(left: &[D], right: &[D]) -> bool {
    left.iter().map(D::size).eq(right.iter().map(D::size))
}

/// Whether two shapes are the same, which they then must stay.
pub(super) fn unify_all<S: Sizes>(left: &[S::Dim], right: &[S::Dim], sizes: &mut S) -> bool {
    left.iter().zip(right).for_each(|(left, right)| sizes.unify(left, right));
    have_same_sizes(left, right)
}

/// Widens `common` to hold `shape` too.
pub(super) fn broadcast<S: Sizes>(common: &mut Vec<S::Dim>, shape: &[S::Dim], sizes: &mut S) -> Result<()> {
    let mut pairs = common.iter().rev().map(Dim::size).zip(shape.iter().rev().map(Dim::size));
    if pairs.any(|(a, b)| a != b && a != 1 && b != 1) {
        return misfit(format!("the shapes {common:?} and {shape:?} do not broadcast"));
    }
    merge(common, shape, sizes);
    Ok(())
}

/// As [`broadcast`], without the check.
pub(super) fn merge<S: Sizes>(common: &mut Vec<S::Dim>, shape: &[S::Dim], sizes: &mut S) {
    if shape.len() > common.len() {
        let shorter = std::mem::replace(common, shape.to_vec());
        return merge(common, &shorter, sizes);
    }
    for (dim, other) in common.iter_mut().rev().zip(shape.iter().rev()) {
        match (dim.size(), other.size()) {
            (_, 1) => {}
            (1, _) => *dim = other.clone(),
            _ => sizes.unify(dim, other),
        }
    }
}

/// `target`, if `shape` can be stretched to it.
pub(super) fn stretch<S: Sizes>(shape: &[S::Dim], target: &[S::Dim], sizes: &mut S) -> Result<Vec<S::Dim>> {
    let mut common = target.to_vec();
    broadcast(&mut common, shape, sizes)?;
    if have_same_sizes(&common, target) {
        Ok(common)
    } else {
        misfit(format!("the shape {shape:?} does not broadcast to {target:?}"))
    }
}
