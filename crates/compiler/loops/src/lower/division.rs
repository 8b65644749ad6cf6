//! Quotients and remainders, rounded step by step as eager rounds them.

use recanon_ir::DType;

use crate::body::Guarded;
use crate::id::Id;
use crate::scalar::Binary::{Equal, Greater, Less, Minus, Over, Plus, Times, Unequal};
use crate::scalar::{Math, Primitive, Scalars, Ty};

pub(super) fn fmod(s: &mut Scalars<Guarded>, x: &[Id]) -> Id {
    if s.ty(x[0]).is_float() { s.math(Math::Fmod, x) } else { s.primitive(Primitive::Remainder, x) }
}

/// Whether the `rest` of a truncating division is not that of a flooring one.
fn has_other_sign(s: &mut Scalars<Guarded>, rest: Id, divisor: Id) -> Id {
    let [own, theirs] = [rest, divisor].map(|value| s.with_number(Less, value, 0.0));
    let (differs, is_inexact) = (s.binary(Unequal, own, theirs), s.with_number(Unequal, rest, 0.0));
    s.and(differs, is_inexact)
}

/// With the sign of the divisor.
pub(super) fn remainder(s: &mut Scalars<Guarded>, x: &[Id]) -> Id {
    let rest = fmod(s, x);
    let (is_moved, moved) = (has_other_sign(s, rest, x[1]), s.binary(Plus, rest, x[1]));
    s.select(is_moved, moved, rest)
}

pub(super) fn truncated_quotient(s: &mut Scalars<Guarded>, x: &[Id], steps: DType) -> Id {
    if !steps.is_float() {
        return s.primitive(Primitive::Quotient, x);
    }
    let quotient = s.binary(Over, x[0], x[1]);
    let quotient = s.convert(quotient, steps);
    s.math(Math::Trunc, &[quotient])
}

/// As Python's: from the exact remainder, since the rounded quotient can be a whole number too high.
pub(super) fn floored_quotient(s: &mut Scalars<Guarded>, x: &[Id], steps: DType) -> Id {
    if steps.is_float() { floored(s, x, steps, steps) } else { s.primitive(Primitive::FlooredQuotient, x) }
}

/// The same with only its floor rounded. A third value is the divisor's inverse, to multiply by.
pub(super) fn floored_quotient_on_cuda(s: &mut Scalars<Guarded>, x: &[Id], dtype: DType) -> Id {
    floored(s, x, Ty::of(dtype).dtype(), dtype)
}

fn floored(s: &mut Scalars<Guarded>, x: &[Id], steps: DType, of_floor: DType) -> Id {
    let step = |s: &mut Scalars<Guarded>, operator, a, b| {
        let exact = s.binary(operator, a, b);
        s.convert(exact, steps)
    };
    let (divide, by) = x.get(2).map_or((Over, x[1]), |&inverse| (Times, inverse));
    let (plain, rest) = (s.binary(divide, x[0], by), fmod(s, &x[..2]));
    let (multiple, is_lower) = (step(s, Minus, x[0], rest), has_other_sign(s, rest, x[1]));
    let (truncated, borrow) = (step(s, divide, multiple, by), s.cast(is_lower, s.ty(rest)));
    let nearly = step(s, Minus, truncated, borrow);
    let floor = s.math(Math::Floor, &[nearly]);
    let floor = s.convert(floor, of_floor);
    let fraction = s.binary(Minus, nearly, floor);
    let (is_short, next) = (s.with_number(Greater, fraction, 0.5), s.with_number(Plus, floor, 1.0));
    let (whole, zero) = (s.select(is_short, next, floor), s.number(rest, 0.0));
    let (is_zero, signed_zero) = (s.binary(Equal, nearly, zero), s.math(Math::Copysign, &[zero, plain]));
    let (quotient, is_by_zero) = (s.select(is_zero, signed_zero, whole), s.binary(Equal, x[1], zero));
    s.select(is_by_zero, plain, quotient)
}
