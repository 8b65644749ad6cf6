//! Writes a body.

use std::ops::{Deref, DerefMut};

use recanon_ir::DType;
use recanon_tape::Size;

use crate::body::{Act, Body, Bounds, Element, Guarded, Host};
use crate::id::{Id, TensorId};
use crate::index::{Atom, Index};
use crate::scalar::{Scalars, Ty};

/// A body in the making.
#[derive(Default)]
pub struct Builder {
    scalars: Scalars<Guarded>,
    /// What holds where the next act is done.
    pub(crate) conditions: Vec<Id>,
}

impl Deref for Builder {
    type Target = Scalars<Guarded>;

    fn deref(&self) -> &Self::Target {
        &self.scalars
    }
}

impl DerefMut for Builder {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.scalars
    }
}

impl Host for Builder {
    type Leaf = Guarded;

    fn guarded<T>(&mut self, conditions: &[Id], build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.assume(conditions);
        let built = build(self);
        self.conditions.truncate(outer);
        built
    }

    fn read(&mut self, tensor: TensorId, dtype: DType, at: Vec<Index>) -> Id {
        self.act(Ty::of(dtype), Act::Read(tensor, dtype, at))
    }

    fn index(&mut self, value: Id, size: Size, bounds: Bounds) -> Index {
        Atom::Data { value: self.act(Ty::I64, Act::Bound(value, size, bounds)), size }.into()
    }

    fn check_divisor(&mut self, divisor: Id) {
        self.act(Ty::Bool, Act::CheckDivisor(divisor));
    }
}

impl Builder {
    /// The body that `build` writes, given a variable for each dimension of `shape`.
    pub fn body<E: Into<Element>>(shape: &[Size], build: impl FnOnce(&mut Builder, &[Index]) -> E) -> Body {
        let mut b = Builder::default();
        let element = build(&mut b, &Index::variables(shape)).into();
        Body { rank: shape.len(), scalars: b.scalars, element }
    }

    /// Adds conditions, and says how many there were before.
    pub(crate) fn assume(&mut self, conditions: &[Id]) -> usize {
        let before = self.conditions.len();
        self.conditions.extend(conditions.iter().filter(|&&it| self.scalars.as_truth(it) != Some(true)));
        before
    }

    fn act(&mut self, ty: Ty, act: Act) -> Id {
        self.scalars.leaf(ty, Guarded { act, conditions: self.conditions.clone() })
    }

    /// What `build` makes where `condition` holds, and `otherwise` elsewhere.
    pub fn when(&mut self, condition: Id, build: impl FnOnce(&mut Self) -> Id, otherwise: Id) -> Id {
        if self.as_truth(condition) == Some(false) {
            return otherwise;
        }
        let then = self.guarded(&[condition], build);
        self.select(condition, then, otherwise)
    }

    /// One of two values, converted to `dtype`.
    pub(crate) fn either(
        &mut self,
        condition: Id,
        dtype: DType,
        then: impl FnOnce(&mut Self) -> Id,
        otherwise: impl FnOnce(&mut Self) -> Id,
    ) -> Id {
        let opposite = self.not(condition);
        let values = [self.guarded(&[condition], then), self.guarded(&[opposite], otherwise)];
        let [then, otherwise] = values.map(|value| self.convert(value, dtype));
        self.select(condition, then, otherwise)
    }
}
