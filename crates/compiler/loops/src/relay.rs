//! Writes a body again, with something else in the place of what it reads.

use std::ops::{Deref, DerefMut};

use recanon_ir::DType;
use recanon_tape::Size;

use crate::body::{Bounds, Guarded, Host};
use crate::builder::Builder;
use crate::id::{Id, TensorId};
use crate::index::Index;
use crate::scalar::Scalars;

/// What stands for the elements of tensors.
pub(crate) trait Source: Sized {
    fn read(relay: &mut Relay<Self>, tensor: TensorId, dtype: DType, at: Vec<Index>) -> Id;
}

/// A host that hands all but reads on to its builder.
pub(crate) struct Relay<'a, S> {
    pub(crate) builder: &'a mut Builder,
    pub(crate) source: S,
}

impl<S> Deref for Relay<'_, S> {
    type Target = Scalars<Guarded>;

    fn deref(&self) -> &Self::Target {
        self.builder
    }
}

impl<S> DerefMut for Relay<'_, S> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.builder
    }
}

impl<S: Source> Host for Relay<'_, S> {
    type Leaf = Guarded;

    fn guarded<T>(&mut self, conditions: &[Id], build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.builder.assume(conditions);
        let built = build(self);
        self.builder.conditions.truncate(outer);
        built
    }

    fn read(&mut self, tensor: TensorId, dtype: DType, at: Vec<Index>) -> Id {
        S::read(self, tensor, dtype, at)
    }

    fn index(&mut self, value: Id, size: Size, bounds: Bounds) -> Index {
        self.builder.index(value, size, bounds)
    }

    fn check_divisor(&mut self, divisor: Id) {
        self.builder.check_divisor(divisor);
    }
}
