//! Follows recipes until it meets a stored tensor. This is where operators fuse.

use std::ops::{Deref, DerefMut};

use recanon_ir::{DType, Scalar};
use rustc_hash::FxHashMap;

use crate::index::{Atom, Index};
use crate::scalar::{Expression, Id, Scalars, Ty};
use crate::tensor::{Recipe, Tensor, TensorId};

/// A tensor up to this size is cheaper to read for nothing than to read under each of several guards.
const SMALL: i64 = 1 << 16;

pub(crate) struct Builder<'a> {
    pub(crate) tensors: &'a [Tensor],
    is_loaded: &'a dyn Fn(TensorId) -> bool,
    /// Once it is known that reductions are read only for their own row: which of a thread's rows that is.
    pub(crate) own_lane: Option<i64>,
    scalars: Scalars,
    /// Where it is false, indices may be out of range and values do not matter.
    guard: Id,
    known: FxHashMap<(TensorId, Vec<Index>, Id), Id>,
    /// Values that must be computed, whether or not anything uses them, since that may find a fault.
    pub(crate) checks: Vec<Id>,
}

impl Deref for Builder<'_> {
    type Target = Scalars;

    fn deref(&self) -> &Scalars {
        &self.scalars
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Scalars {
        &mut self.scalars
    }
}

/// What an index that comes from data may be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bounds {
    /// From 0 to the size.
    Positive,
    /// Also negative, counted from the end.
    Wrapping,
    /// Anything: it is wrapped and clamped.
    Clamped,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(tensors: &'a [Tensor], is_loaded: &'a dyn Fn(TensorId) -> bool) -> Builder<'a> {
        let mut scalars = Scalars::default();
        Builder {
            tensors,
            is_loaded,
            own_lane: None,
            guard: scalars.truth(true),
            scalars,
            known: FxHashMap::default(),
            checks: Vec::new(),
        }
    }

    pub(crate) fn read(&mut self, tensor: TensorId, at: Vec<Index>) -> Id {
        let Tensor { dtype, layout, recipe } = &self.tensors[tensor];
        let is_safe = || at.iter().zip(&layout.shape).all(|(index, &size)| index.is_within(size));
        let is_guarded = self.as_truth(self.guard).is_none();
        let guard =
            if is_guarded && layout.count() <= SMALL && is_safe() { self.truth(true) } else { self.guard };
        let (key, ty) = ((tensor, at, guard), Ty::of(*dtype));
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        let (at, outer) = (&key.1, std::mem::replace(&mut self.guard, guard));
        let value = match recipe {
            _ if self.as_truth(guard) == Some(false) => self.constant(ty, Scalar::Int(0)),
            Recipe::Map(body) | Recipe::Joined(body, _) if !(self.is_loaded)(tensor) => {
                let value = body(self, at);
                self.convert(value, *dtype)
            }
            Recipe::Reduce(_) if !(self.is_loaded)(tensor) => {
                let row = self.own_lane.map_or_else(|| at[2].clone().joined(), Index::from);
                self.add(ty, Expression::Reduced { tensor, part: at[0].constant, row })
            }
            _ => self.add(ty, Expression::Load { tensor, dtype: *dtype, address: layout.address(at), guard }),
        };
        self.guard = outer;
        self.known.insert(key, value);
        value
    }

    /// What `build` makes, which touches memory only where `condition` holds.
    pub(crate) fn guarded<T>(&mut self, condition: Id, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.guard;
        self.guard = self.and(outer, condition);
        let built = build(self);
        self.guard = outer;
        built
    }

    /// What `build` makes where `condition` holds, and `otherwise` elsewhere.
    pub(crate) fn when(&mut self, condition: Id, build: impl FnOnce(&mut Self) -> Id, otherwise: Id) -> Id {
        if self.as_truth(condition) == Some(false) {
            return otherwise;
        }
        let then = self.guarded(condition, build);
        let is_zero = self.as_constant(otherwise).is_some_and(|it| it.as_f64().to_bits() == 0);
        match self.expression(then) {
            Expression::Load { guard, .. } if is_zero && self.implies(*guard, condition) => then,
            _ => self.select(condition, then, otherwise),
        }
    }

    fn implies(&self, guard: Id, condition: Id) -> bool {
        guard == condition
            || matches!(self.expression(guard), Expression::Infix("&", both) if both[1] == condition || self.implies(both[0], condition))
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
        let values = [self.guarded(condition, then), self.guarded(opposite, otherwise)];
        let [then, otherwise] = values.map(|value| self.convert(value, dtype));
        self.select(condition, then, otherwise)
    }

    /// An integer as an index into a dimension of `size`.
    pub(crate) fn index(&mut self, value: Id, size: i64, bounds: Bounds) -> Index {
        let mut value = self.cast(value, Ty::I64);
        let known = match self.expression(value) {
            Expression::Position(index) => Some(index.clone()),
            _ => self.as_constant(value).and_then(Scalar::as_i64).map(Index::from),
        };
        if let Some(index) = known.filter(|index| index.is_within(size)) {
            return index;
        }
        if bounds != Bounds::Positive {
            let (is_negative, wrapped) =
                (self.with_number("<", value, 0.0), self.with_number("+", value, size as f64));
            value = self.select(is_negative, wrapped, value);
        }
        let guard = if bounds == Bounds::Clamped { self.truth(false) } else { self.guard };
        let value = self.add(Ty::I64, Expression::Checked { value, size, guard });
        if self.as_truth(guard) != Some(false) {
            self.checks.push(value);
        }
        Atom::Data { value, size }.into()
    }

    /// Makes it a fault if an integer is zero.
    pub(crate) fn check_divisor(&mut self, divisor: Id) {
        let (guard, is_zero) = (self.guard, self.not(divisor));
        let fails = self.and(guard, is_zero);
        if self.as_truth(fails) != Some(false) {
            let check = self.add(Ty::Bool, Expression::DividesByZero(fails));
            self.checks.push(check);
        }
    }
}
