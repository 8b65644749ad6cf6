//! Expressions of single elements. Equal expressions have one [`Id`], so nothing is computed twice.

use half::{bf16, f16};
use indexmap::IndexSet;
use recanon_ir::{DType, Scalar};
use rustc_hash::FxBuildHasher;

use crate::index::Index;
use crate::tensor::{Fold, TensorId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(usize);

/// What a value is computed in. Narrower dtypes are rounded after each operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    Bool,
    I32,
    I64,
    /// NumPy sums unsigned integers in it. A constant holds its bits.
    U64,
    F32,
    F64,
    /// The four words of a block of random bits.
    Words,
}

impl Ty {
    pub(crate) fn supports(dtype: DType) -> bool {
        use DType::*;
        matches!(dtype, Bool | U8 | I8 | I16 | I32 | I64 | U64 | F16 | BF16 | F32 | F64)
    }

    pub(crate) fn of(dtype: DType) -> Ty {
        match dtype {
            DType::Bool => Ty::Bool,
            DType::I64 => Ty::I64,
            DType::U64 => Ty::U64,
            DType::F64 => Ty::F64,
            _ if dtype.is_float() => Ty::F32,
            _ => Ty::I32,
        }
    }

    pub(crate) fn dtype(self) -> DType {
        match self {
            Ty::Bool => DType::Bool,
            Ty::I32 => DType::I32,
            Ty::I64 | Ty::Words => DType::I64,
            Ty::U64 => DType::U64,
            Ty::F32 => DType::F32,
            Ty::F64 => DType::F64,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Ty::F32 | Ty::F64)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Expression {
    Constant(Scalar),
    /// The run's seed.
    Seed,
    /// A variable of the renderer.
    Local(usize),
    Position(Index),
    NotNegative(Index),
    /// Zero where `guard` is false.
    Load {
        tensor: TensorId,
        dtype: DType,
        address: Index,
        guard: Id,
    },
    /// A result of a reduction in the same loop nest.
    Reduced {
        tensor: TensorId,
        part: i64,
        row: Index,
    },
    Cast(Id),
    Round(DType, Id),
    /// An operator of C.
    Infix(&'static str, [Id; 2]),
    /// A function of `math.h`, by the name of its `double` form.
    Math(&'static str, Vec<Id>),
    /// A function of the prelude, by its name without the type of its first argument.
    Helper(&'static str, Vec<Id>),
    Select([Id; 3]),
    /// `value` forced into `0..size`. Where `guard` holds, having to force it is a fault.
    Checked {
        value: Id,
        size: i64,
        guard: Id,
    },
    /// A condition that is a fault where it holds.
    DividesByZero(Id),
    /// The random bits of a seed and a block's number.
    Philox([Id; 2]),
    Word(Id, Index),
}

#[derive(Debug, Default)]
pub(crate) struct Scalars {
    all: IndexSet<(Ty, Expression), FxBuildHasher>,
}

impl Scalars {
    pub(crate) fn add(&mut self, ty: Ty, expression: Expression) -> Id {
        Id(self.all.insert_full((ty, expression)).0)
    }

    pub(crate) fn ty(&self, id: Id) -> Ty {
        self.all[id.0].0
    }

    pub(crate) fn expression(&self, id: Id) -> &Expression {
        &self.all[id.0].1
    }

    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.all.iter().map(|(_, expression)| expression)
    }

    pub(crate) fn loads(&self) -> impl Iterator<Item = (TensorId, &Index)> {
        self.expressions().filter_map(|expression| match expression {
            Expression::Load { tensor, address, .. } => Some((*tensor, address)),
            _ => None,
        })
    }

    /// Calls `visit` on each value that `id` is computed from. All have lower ids.
    pub(crate) fn for_each_operand(&self, id: Id, visit: &mut impl FnMut(Id)) {
        use Expression::*;
        let (values, index): (&[Id], _) = match self.expression(id) {
            Constant(_) | Seed | Local(_) | Reduced { .. } => (&[], None),
            Position(index) | NotNegative(index) => (&[], Some(index)),
            Load { address: index, guard: one, .. } | Word(one, index) => (&[*one], Some(index)),
            Cast(one) | Round(_, one) | DividesByZero(one) => (&[*one], None),
            Infix(_, two) | Philox(two) => (two, None),
            Math(_, all) | Helper(_, all) => (all, None),
            Select(three) => (three, None),
            Checked { value, guard, .. } => (&[*value, *guard], None),
        };
        values.iter().copied().for_each(&mut *visit);
        index.into_iter().for_each(|index| index.for_each_value(visit));
    }

    /// About how many instructions all the expressions take on a GPU.
    pub(crate) fn cost(&self) -> i64 {
        use Expression::*;
        let cost = |expression: &Expression| match expression {
            Constant(_) | Seed | Reduced { .. } => 0,
            Math("fabs" | "fma" | "floor" | "ceil" | "trunc" | "rint" | "copysign", _) => 1,
            Math("pow" | "sin" | "cos" | "tan" | "lgamma" | "fmod", _) => 50,
            Math(..) => 14,
            Infix("/", _) | Philox(_) | Helper("quotient" | "remainder", _) => 10,
            _ => 1,
        };
        self.expressions().map(cost).sum()
    }

    pub(crate) fn as_constant(&self, id: Id) -> Option<Scalar> {
        if let Expression::Constant(value) = self.expression(id) { Some(*value) } else { None }
    }

    pub(crate) fn as_truth(&self, id: Id) -> Option<bool> {
        self.as_constant(id).map(|value| value.as_f64() != 0.0)
    }

    pub(crate) fn constant(&mut self, ty: Ty, value: Scalar) -> Id {
        self.add(ty, Expression::Constant(rounded(value, ty.dtype())))
    }

    pub(crate) fn truth(&mut self, value: bool) -> Id {
        self.constant(Ty::Bool, Scalar::Bool(value))
    }

    /// A number of the same type as `like`.
    pub(crate) fn number(&mut self, like: Id, value: f64) -> Id {
        self.constant(self.ty(like), Scalar::Float(value))
    }

    pub(crate) fn integer(&mut self, value: i64) -> Id {
        self.constant(Ty::I64, Scalar::Int(value))
    }

    pub(crate) fn position(&mut self, index: Index) -> Id {
        match index.as_constant() {
            Some(value) => self.integer(value),
            None => self.add(Ty::I64, Expression::Position(index)),
        }
    }

    pub(crate) fn not_negative(&mut self, index: Index) -> Id {
        let (low, high) = index.range();
        if low >= 0 || high < 0 {
            return self.truth(low >= 0);
        }
        // Lanes that differ by less than the step then share their condition.
        self.add(Ty::Bool, Expression::NotNegative(index.divided(index.step())))
    }

    /// Whether `index` is in `0..size`.
    pub(crate) fn within(&mut self, index: &Index, size: i64) -> Id {
        let (above, below) =
            (self.not_negative(index.clone()), self.not_negative(index.times(-1).offset(size - 1)));
        self.and(above, below)
    }

    pub(crate) fn all_within<'a>(&mut self, bounded: impl IntoIterator<Item = (&'a Index, i64)>) -> Id {
        bounded.into_iter().fold(self.truth(true), |others, (index, size)| {
            let is_within = self.within(index, size);
            self.and(others, is_within)
        })
    }

    pub(crate) fn and(&mut self, a: Id, b: Id) -> Id {
        match (self.as_truth(a), self.as_truth(b)) {
            (Some(false), _) | (_, Some(true)) => a,
            (Some(true), _) | (_, Some(false)) => b,
            _ if a == b => a,
            _ => self.infix("&", a, b),
        }
    }

    pub(crate) fn not(&mut self, value: Id) -> Id {
        self.with_number("==", value, 0.0)
    }

    pub(crate) fn cast(&mut self, value: Id, ty: Ty) -> Id {
        match self.as_constant(value) {
            Some(Scalar::Int(bits)) if self.ty(value) == Ty::U64 && ty.is_float() => {
                self.constant(ty, Scalar::Float(bits.cast_unsigned() as f64))
            }
            Some(constant) => self.constant(ty, constant),
            None if self.ty(value) == ty => value,
            None => self.add(ty, Expression::Cast(value)),
        }
    }

    /// The value that a tensor of `dtype` would hold.
    pub(crate) fn convert(&mut self, value: Id, dtype: DType) -> Id {
        let ty = Ty::of(dtype);
        let value = self.cast(value, ty);
        match self.as_constant(value) {
            Some(constant) => self.constant(ty, rounded(constant, dtype)),
            None if ty.dtype() == dtype || self.fits(value, dtype, 3) => value,
            None => self.add(ty, Expression::Round(dtype, value)),
        }
    }

    fn fits(&self, value: Id, dtype: DType, depth: u32) -> bool {
        let all_fit = |values: &[Id]| depth > 0 && values.iter().all(|&it| self.fits(it, dtype, depth - 1));
        match self.expression(value) {
            Expression::Load { dtype: own, .. } | Expression::Round(own, _) => *own == dtype,
            Expression::Constant(constant) => rounded(*constant, dtype) == *constant,
            Expression::Cast(source) => self.ty(*source) == Ty::Bool,
            Expression::Select([_, choices @ ..]) => all_fit(choices),
            Expression::Helper("maximum" | "minimum", values) => all_fit(values),
            _ => false,
        }
    }

    /// Both must have the same type.
    pub(crate) fn infix(&mut self, operator: &'static str, a: Id, b: Id) -> Id {
        if let [Some(left), Some(right)] = [a, b].map(|it| self.as_constant(it).and_then(Scalar::as_i64)) {
            match operator {
                "==" => return self.truth(left == right),
                "<" if self.ty(a) != Ty::U64 => return self.truth(left < right),
                _ => {}
            }
        }
        let compares = matches!(operator, "==" | "!=" | "<" | "<=" | ">" | ">=");
        self.add(if compares { Ty::Bool } else { self.ty(a) }, Expression::Infix(operator, [a, b]))
    }

    pub(crate) fn with_number(&mut self, operator: &'static str, a: Id, number: f64) -> Id {
        let number = self.number(a, number);
        self.infix(operator, a, number)
    }

    pub(crate) fn math(&mut self, name: &'static str, values: &[Id]) -> Id {
        self.add(self.ty(values[0]), Expression::Math(name, values.to_vec()))
    }

    pub(crate) fn helper(&mut self, name: &'static str, values: &[Id]) -> Id {
        self.add(self.ty(values[0]), Expression::Helper(name, values.to_vec()))
    }

    pub(crate) fn combine(&mut self, fold: Fold, a: Id, b: Id) -> Id {
        match fold {
            Fold::Sum | Fold::Moments => self.infix("+", a, b),
            Fold::Product => self.infix("*", a, b),
            Fold::Maximum => self.helper("maximum", &[a, b]),
            Fold::Minimum => self.helper("minimum", &[a, b]),
        }
    }

    /// The sum of each value times `weight`, pairwise. With a small weight it cannot overflow.
    pub(crate) fn weighted_sum(&mut self, values: &[Id], weight: Id) -> Id {
        match *values {
            [] => self.number(weight, 0.0),
            [value] => self.infix("*", value, weight),
            [first, second] => {
                let second = self.infix("*", second, weight);
                self.math("fma", &[first, weight, second])
            }
            _ => {
                let (low, high) = values.split_at(values.len().next_power_of_two() / 2);
                let (low, high) = (self.weighted_sum(low, weight), self.weighted_sum(high, weight));
                self.infix("+", low, high)
            }
        }
    }

    /// The mean of `count` values, from their sum weighted by [`mean_weight`]. Among huge values, the square of a
    /// rounding error would overflow, so a mean that is that near to the `sample` of them becomes it.
    pub(crate) fn mean(&mut self, weighted: Id, count: Id, weight: Id, sample: Id) -> Id {
        let (huge, error) = match self.ty(weighted) {
            Ty::F64 => (2_f64.powi(512), 8.0 * f64::EPSILON),
            _ => (2_f64.powi(64), 8.0 * f64::from(f32::EPSILON)),
        };
        let divisor = self.infix("*", count, weight);
        let mean = self.infix("/", weighted, divisor);
        let apart = self.infix("-", mean, sample);
        let [apart, size] = [apart, sample].map(|value| self.math("fabs", &[value]));
        let slack = self.with_number("*", size, error);
        let (is_huge, is_near) = (self.with_number(">", size, huge), self.infix("<", apart, slack));
        let is_sample = self.and(is_huge, is_near);
        self.select(is_sample, sample, mean)
    }

    pub(crate) fn squared_deviation(&mut self, value: Id, mean: Id) -> Id {
        let deviation = self.infix("-", value, mean);
        self.infix("*", deviation, deviation)
    }

    pub(crate) fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        match self.as_truth(condition) {
            Some(false) => otherwise,
            None if then != otherwise => {
                self.add(self.ty(then), Expression::Select([condition, then, otherwise]))
            }
            _ => then,
        }
    }
}

/// A power of two that keeps a sum of `count` values in range, and changes none of its digits.
pub(crate) fn mean_weight(count: i64) -> f64 {
    0.5 / count.unsigned_abs().next_power_of_two() as f64
}

pub(crate) fn rounded(value: Scalar, dtype: DType) -> Scalar {
    let (real, whole) = (value.as_f64(), value.as_i64().unwrap_or(value.as_f64() as i64));
    match dtype {
        DType::Bool => Scalar::Bool(real != 0.0),
        DType::U8 => Scalar::Int((whole as u8).into()),
        DType::I8 => Scalar::Int((whole as i8).into()),
        DType::I16 => Scalar::Int((whole as i16).into()),
        DType::I32 => Scalar::Int((whole as i32).into()),
        DType::F16 => Scalar::Float(f16::from_f32(real as f32).into()),
        DType::BF16 => Scalar::Float(bf16::from_f32(real as f32).into()),
        DType::F32 => Scalar::Float((real as f32).into()),
        DType::F64 => Scalar::Float(real),
        _ => Scalar::Int(whole),
    }
}
