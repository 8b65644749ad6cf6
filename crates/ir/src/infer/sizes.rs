//! Sizes that may be symbolic. Each shape rule is written once, over these traits.

use std::borrow::Cow;
use std::fmt::Debug;

use super::error::Result;
use super::types::Type;
use crate::{TensorSpec, Value};

/// The size of one dimension: a number, or an expression that has that number as its value at the point at hand.
pub trait Dim: Clone + Debug + 'static {
    /// The size 1, which is never symbolic.
    const ONE: Self;

    /// The number.
    fn size(&self) -> u64;

    /// The size of this dimension merged with the faster one `inner`.
    #[must_use]
    fn times(self, inner: &Self) -> Self;
}

/// Makes the dimensions of one call, and hears what its shape rule demands of them.
///
/// A rule decides by the numbers, and states here what must hold for it to decide the same at other sizes.
pub trait Sizes {
    /// A dimension.
    type Dim: Dim;
    /// What is kept of a rule's results.
    type Output;

    /// The dimensions of `value`, which is `tensor`.
    fn shape<'a>(&self, value: Value, tensor: &'a TensorSpec) -> Cow<'a, [Self::Dim]>;

    /// A new dimension that may change.
    fn open(&mut self, size: u64) -> Self::Dim;

    /// A new dimension that may not.
    fn fixed(&mut self, size: u64) -> Self::Dim;

    /// The sum of `parts` and `constant`, which is not negative.
    fn sum(&mut self, parts: &[Self::Dim], constant: i64) -> Self::Dim;

    /// Demands that `dim` keep its size.
    fn fix(&mut self, dim: &Self::Dim);

    /// Demands that two dimensions be the same at every size.
    fn unify(&mut self, left: &Self::Dim, right: &Self::Dim);

    /// Demands that `smaller` never exceed `larger`.
    fn at_most(&mut self, smaller: &Self::Dim, larger: &Self::Dim);

    /// Notes that the argument in `slot` spells out `dims`, and so changes with them.
    fn spells(&mut self, slot: &'static str, dims: &[Self::Dim]);

    /// One tensor of `shape`. `layout` gives its dtype and strides from the numbers.
    fn tensor(
        shape: Cow<[Self::Dim]>,
        layout: impl FnOnce(Cow<[u64]>) -> Result<TensorSpec>,
    ) -> Result<Self::Output>;

    /// Several results.
    fn tuple(results: impl IntoIterator<Item = Result<Self::Output>>) -> Result<Self::Output>;

    /// The result of a rule that holds only for the numbers at hand.
    fn unchanging(result: Type) -> Result<Self::Output>;

    /// Demands that `dim` never fall below `size`.
    fn at_least(&mut self, dim: &Self::Dim, size: u64) {
        let least = self.fixed(size);
        self.at_most(&least, dim);
    }

    /// New dimensions for the sizes that `slot` spells out.
    fn spelled(&mut self, slot: &'static str, sizes: Vec<u64>) -> Vec<Self::Dim> {
        let dims: Vec<_> = sizes.into_iter().map(|size| self.open(size)).collect();
        self.spells(slot, &dims);
        dims
    }
}

impl Dim for u64 {
    const ONE: u64 = 1;

    fn size(&self) -> u64 {
        *self
    }

    fn times(self, inner: &u64) -> u64 {
        self.saturating_mul(*inner)
    }
}

/// Sizes at one point. They never change, so no demand on them needs keeping.
pub(super) struct Numbers;

impl Sizes for Numbers {
    type Dim = u64;
    type Output = Type;

    fn shape<'a>(&self, _: Value, tensor: &'a TensorSpec) -> Cow<'a, [u64]> {
        tensor.shape().into()
    }

    fn open(&mut self, size: u64) -> u64 {
        size
    }

    fn fixed(&mut self, size: u64) -> u64 {
        size
    }

    fn sum(&mut self, parts: &[u64], constant: i64) -> u64 {
        parts.iter().copied().fold(0, u64::saturating_add).saturating_add_signed(constant)
    }

    fn fix(&mut self, _: &u64) {}

    fn unify(&mut self, _: &u64, _: &u64) {}

    fn at_most(&mut self, _: &u64, _: &u64) {}

    fn spells(&mut self, _: &'static str, _: &[u64]) {}

    fn tensor(shape: Cow<[u64]>, layout: impl FnOnce(Cow<[u64]>) -> Result<TensorSpec>) -> Result<Type> {
        layout(shape).map(Type::Tensor)
    }

    fn tuple(results: impl IntoIterator<Item = Result<Type>>) -> Result<Type> {
        results.into_iter().collect::<Result<_>>().map(Type::Tuple)
    }

    fn unchanging(result: Type) -> Result<Type> {
        Ok(result)
    }
}
