//! How reductions and scans join two tuples of values into one.

use recanon_ir::{DType, Scalar};

use crate::id::Id;
use crate::scalar::Binary::*;
use crate::scalar::{Leaf, Math, Primitive, Scalars, Ty};

/// After every element, and still exact when it is stored as a float64.
const NO_PLACE: i64 = 1 << 53;

/// An associative and commutative way to join tuples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combiner {
    /// Of one value.
    Sum,
    /// Of one value.
    Product,
    /// Of one float: the logarithm of the sum of the exponentials.
    LogOfSum,
    /// Of one value. NaN wins.
    Maximum,
    /// Of one value. NaN wins.
    Minimum,
    /// Of a value and its place, an `I64`. NaN wins, and among equals the earlier place.
    FirstMaximum,
    /// As [`Combiner::FirstMaximum`].
    FirstMinimum,
}

pub(crate) fn lowest(ty: Ty) -> Scalar {
    match ty {
        Ty::F32 | Ty::F64 => Scalar::Float(f64::NEG_INFINITY),
        Ty::U64 => Scalar::Int(0),
        Ty::I32 => Scalar::Int(i32::MIN.into()),
        _ => Scalar::Int(i64::MIN),
    }
}

pub(crate) fn highest(ty: Ty) -> Scalar {
    match ty {
        Ty::F32 | Ty::F64 => Scalar::Float(f64::INFINITY),
        Ty::U64 => Scalar::Int(u64::MAX.cast_signed()),
        Ty::I32 => Scalar::Int(i32::MAX.into()),
        _ => Scalar::Int(i64::MAX),
    }
}

/// The one dtype in which the members of a tuple are stored side by side. It holds each of them exactly.
pub(crate) fn common_dtype(tys: &[Ty]) -> DType {
    match *tys {
        [only] => only.dtype(),
        _ if tys.iter().any(|ty| ty.is_float()) => DType::F64,
        _ if tys.contains(&Ty::U64) => DType::U64,
        _ => DType::I64,
    }
}

fn log_of_sum<L: Leaf>(s: &mut Scalars<L>, a: Id, b: Id) -> Id {
    let [high, low] = [Primitive::Maximum, Primitive::Minimum].map(|it| s.primitive(it, &[a, b]));
    // Two equal infinities have no difference.
    let (apart, is_equal, zero) = (s.binary(Minus, low, high), s.binary(Equal, low, high), s.number(a, 0.0));
    let apart = s.select(is_equal, zero, apart);
    let share = s.math(Math::Exp, &[apart]);
    let more = s.math(Math::Log1p, &[share]);
    s.binary(Plus, high, more)
}

impl Combiner {
    /// How many values a tuple has.
    pub fn arity(self) -> usize {
        if matches!(self, Combiner::FirstMaximum | Combiner::FirstMinimum) { 2 } else { 1 }
    }

    /// The tuple of these types that changes nothing.
    pub fn identity<L: Leaf>(self, s: &mut Scalars<L>, tys: &[Ty]) -> Vec<Id> {
        let member = |(member, &ty): (usize, &Ty)| {
            let value = match (self, member) {
                (Combiner::Sum, _) => Scalar::Int(0),
                (Combiner::Product, _) => Scalar::Int(1),
                (Combiner::LogOfSum | Combiner::Maximum | Combiner::FirstMaximum, 0) => lowest(ty),
                (_, 0) => highest(ty),
                _ => Scalar::Int(NO_PLACE),
            };
            s.constant(ty, value)
        };
        tys.iter().enumerate().map(member).collect()
    }

    /// The tuple that stands for both.
    pub fn combine<L: Leaf>(self, s: &mut Scalars<L>, a: &[Id], b: &[Id]) -> Vec<Id> {
        let beats = match self {
            Combiner::Sum => return vec![s.binary(Plus, a[0], b[0])],
            Combiner::Product => return vec![s.binary(Times, a[0], b[0])],
            Combiner::LogOfSum => return vec![log_of_sum(s, a[0], b[0])],
            Combiner::Maximum => return vec![s.primitive(Primitive::Maximum, &[a[0], b[0]])],
            Combiner::Minimum => return vec![s.primitive(Primitive::Minimum, &[a[0], b[0]])],
            Combiner::FirstMaximum => Greater,
            Combiner::FirstMinimum => Less,
        };
        let (mut is_better, mut is_equal) = (s.binary(beats, a[0], b[0]), s.binary(Equal, a[0], b[0]));
        if s.ty(a[0]).is_float() {
            let (is_nan, meets_a_number) = (s.binary(Unequal, a[0], a[0]), s.binary(Equal, b[0], b[0]));
            let is_only_nan = s.and(is_nan, meets_a_number);
            (is_better, is_equal) = (s.binary(Or, is_better, is_only_nan), s.binary(Or, is_equal, is_nan));
        }
        let is_earlier = s.binary(Less, a[1], b[1]);
        let wins_a_tie = s.and(is_equal, is_earlier);
        let wins = s.binary(Or, is_better, wins_a_tie);
        a.iter().zip(b).map(|(&a, &b)| s.select(wins, a, b)).collect()
    }
}
