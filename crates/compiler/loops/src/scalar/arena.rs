//! Making expressions, and simplifying them on the way.

use indexmap::IndexSet;
use recanon_ir::{DType, Scalar};
use recanon_tape::{Number, Real, Size};
use rustc_hash::FxBuildHasher;

use super::expression::{Expression, Leaf};
use super::operations::Binary::{self, *};
use super::operations::{Math, Primitive};
use super::ty::{Ty, is_float8, rounded};
use crate::id::Id;
use crate::index::Index;

/// Typed expressions, operands first. Equal ones have one [`Id`], so nothing is computed twice.
#[derive(Clone, Debug)]
pub struct Scalars<L> {
    all: IndexSet<(Ty, Expression<L>), FxBuildHasher>,
}

impl<L> Default for Scalars<L> {
    fn default() -> Self {
        Scalars { all: IndexSet::default() }
    }
}

impl<L: Leaf> Scalars<L> {
    /// Adds `expression` as it is.
    pub fn add(&mut self, ty: Ty, expression: Expression<L>) -> Id {
        Id(self.all.insert_full((ty, expression)).0)
    }

    /// Adds what comes from outside.
    pub fn leaf(&mut self, ty: Ty, leaf: L) -> Id {
        self.add(ty, Expression::Leaf(leaf))
    }

    /// What `id` is computed in.
    pub fn ty(&self, id: Id) -> Ty {
        self.all[id.0].0
    }

    /// How `id` is computed.
    pub fn expression(&self, id: Id) -> &Expression<L> {
        &self.all[id.0].1
    }

    /// Every expression, operands first.
    pub fn iter(&self) -> impl Iterator<Item = (Id, Ty, &Expression<L>)> {
        self.all.iter().enumerate().map(|(place, (ty, expression))| (Id(place), *ty, expression))
    }

    /// The leaves among them.
    pub fn leaves(&self) -> impl Iterator<Item = &L> {
        self.all.iter().filter_map(|it| if let Expression::Leaf(leaf) = &it.1 { Some(leaf) } else { None })
    }

    /// The number, if `id` is one.
    pub fn as_constant(&self, id: Id) -> Option<Number> {
        if let Expression::Constant(value) = self.expression(id) { Some(*value) } else { None }
    }

    /// Whether `id` holds, if that is known.
    pub fn as_truth(&self, id: Id) -> Option<bool> {
        self.as_constant(id).map(|value| value.as_f64() != 0.0)
    }

    /// `value`, rounded to `ty`.
    pub fn constant(&mut self, ty: Ty, value: impl Into<Number>) -> Id {
        self.add(ty, Expression::Constant(rounded(value.into(), ty.dtype())))
    }

    /// A constant condition.
    pub fn truth(&mut self, value: bool) -> Id {
        self.constant(Ty::Bool, Scalar::Bool(value))
    }

    /// A number of the same type as `like`.
    pub fn number(&mut self, like: Id, value: impl Into<Real>) -> Id {
        self.constant(self.ty(like), value.into())
    }

    /// A constant `I64`.
    pub fn integer(&mut self, value: impl Into<Size>) -> Id {
        self.constant(Ty::I64, value.into())
    }

    /// `index` as an `I64`.
    pub fn position(&mut self, index: Index) -> Id {
        match index.as_constant() {
            Some(value) => self.integer(value),
            None => self.add(Ty::I64, Expression::Position(index)),
        }
    }

    /// Whether `index` is at least 0.
    pub fn not_negative(&mut self, index: Index) -> Id {
        let (low, high) = index.range();
        if low >= 0 || high < 0 {
            return self.truth(low >= 0);
        }
        // Lanes that differ by less than the step then share their condition.
        self.add(Ty::Bool, Expression::NotNegative(index.divided(index.step())))
    }

    /// Whether `index` is in `0..size`.
    pub fn within(&mut self, index: &Index, size: impl Into<Size>) -> Id {
        let (above, below) =
            (self.not_negative(index.clone()), self.not_negative(index.times(-1).offset(size.into() - 1)));
        self.and(above, below)
    }

    /// Whether each index is within its size.
    pub fn all_within<'a>(&mut self, bounded: impl IntoIterator<Item = (&'a Index, Size)>) -> Id {
        bounded.into_iter().fold(self.truth(true), |others, (index, size)| {
            let is_within = self.within(index, size);
            self.and(others, is_within)
        })
    }

    /// Whether both conditions hold.
    pub fn and(&mut self, a: Id, b: Id) -> Id {
        match (self.as_truth(a), self.as_truth(b)) {
            (Some(false), _) | (_, Some(true)) => a,
            (Some(true), _) | (_, Some(false)) => b,
            _ if a == b => a,
            _ => self.binary(And, a, b),
        }
    }

    /// Whether `value` is false or zero.
    pub fn not(&mut self, value: Id) -> Id {
        self.with_number(Equal, value, 0.0)
    }

    /// `value` in another type.
    pub fn cast(&mut self, value: Id, ty: Ty) -> Id {
        match self.as_constant(value) {
            Some(bits)
                if self.ty(value) == Ty::U64
                    && ty.is_float()
                    && let Some(bits) = bits.as_i64() =>
            {
                self.constant(ty, bits.map(|it| it.cast_unsigned() as f64))
            }
            Some(constant) => self.constant(ty, constant),
            None if self.ty(value) == ty => value,
            None => self.add(ty, Expression::Cast(value)),
        }
    }

    /// The value that a tensor of `dtype` would hold.
    pub fn convert(&mut self, value: Id, dtype: DType) -> Id {
        let ty = Ty::of(dtype);
        let value = self.cast(value, ty);
        match self.as_constant(value).filter(|_| !is_float8(dtype)) {
            Some(constant) => self.constant(ty, rounded(constant, dtype)),
            None if ty.dtype() == dtype || self.fits(value, dtype, 3) => value,
            None => self.add(ty, Expression::Round(dtype, value)),
        }
    }

    /// The bits that `value`, which a tensor of `dtype` holds, has there.
    pub fn bits(&mut self, value: Id, dtype: DType) -> Id {
        match *self.expression(value) {
            _ if dtype == DType::U64 => value,
            // Not by way of a float, which would lose the payload of a NaN.
            Expression::OfBits(own, bits) if own == dtype => {
                let mask =
                    self.constant(Ty::U64, Scalar::Int((u64::MAX >> (64 - 8 * dtype.size())).cast_signed()));
                self.binary(And, bits, mask)
            }
            _ => self.add(Ty::U64, Expression::Bits(dtype, value)),
        }
    }

    /// The value of `dtype` that has the lowest of these `bits`.
    pub fn value_of_bits(&mut self, bits: Id, dtype: DType) -> Id {
        if dtype == DType::U64 { bits } else { self.add(Ty::of(dtype), Expression::OfBits(dtype, bits)) }
    }

    fn fits(&self, value: Id, dtype: DType, depth: u32) -> bool {
        let all_fit = |values: &[Id]| depth > 0 && values.iter().all(|&it| self.fits(it, dtype, depth - 1));
        match self.expression(value) {
            Expression::Leaf(leaf) => leaf.dtype() == Some(dtype),
            Expression::Round(own, _) | Expression::OfBits(own, _) => *own == dtype,
            Expression::Constant(constant) => !is_float8(dtype) && rounded(*constant, dtype) == *constant,
            Expression::Cast(source) => !is_float8(dtype) && self.ty(*source) == Ty::Bool,
            Expression::Select([_, choices @ ..]) => all_fit(choices),
            Expression::Primitive(Primitive::Maximum | Primitive::Minimum, values) => all_fit(values),
            _ => false,
        }
    }

    /// Both must have the same type.
    pub fn binary(&mut self, operator: Binary, a: Id, b: Id) -> Id {
        if let [Some(left), Some(right)] = [a, b].map(|it| self.as_constant(it).and_then(Number::as_i64)) {
            match operator {
                Equal => return self.truth(left == right),
                Less if self.ty(a) != Ty::U64 => return self.truth(left < right),
                _ => {}
            }
        }
        self.add(
            if operator.compares() { Ty::Bool } else { self.ty(a) },
            Expression::Binary(operator, [a, b]),
        )
    }

    /// With a number of the same type on the right.
    pub fn with_number(&mut self, operator: Binary, a: Id, number: impl Into<Real>) -> Id {
        let number = self.number(a, number);
        self.binary(operator, a, number)
    }

    /// The values must be floats of one type.
    pub fn math(&mut self, function: Math, values: &[Id]) -> Id {
        self.add(self.ty(values[0]), Expression::Math(function, values.to_vec()))
    }

    /// The values must have one type.
    pub fn primitive(&mut self, function: Primitive, values: &[Id]) -> Id {
        self.add(self.ty(values[0]), Expression::Primitive(function, values.to_vec()))
    }

    /// `then` where `condition` holds, and `otherwise` elsewhere.
    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        match self.as_truth(condition) {
            Some(false) => otherwise,
            None if then != otherwise => {
                self.add(self.ty(then), Expression::Select([condition, then, otherwise]))
            }
            _ => then,
        }
    }
}
