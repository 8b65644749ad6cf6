//! Functions that C does not have.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use crate::body::Guarded;
use crate::id::Id;
use crate::scalar::Binary::{Equal, Less, Minus, Over, Plus, Times};
use crate::scalar::{Math, Primitive, Scalars, Ty};

/// Winitzki's approximation of `erfinv`, good to 0.4%, for `size` in `0..1`.
fn erfinv_guess(s: &mut Scalars<Guarded>, size: Id) -> Id {
    const SHAPE: f64 = 0.147;
    let square = s.binary(Times, size, size);
    let negative = s.primitive(Primitive::Negative, &[square]);
    let logarithm = s.math(Math::Log1p, &[negative]);
    let (half, depth) = (s.with_number(Times, logarithm, 0.5), s.with_number(Times, logarithm, -1.0 / SHAPE));
    let middle = s.with_number(Plus, half, 2.0 / (PI * SHAPE));
    let under_root = s.math(Math::Fma, &[middle, middle, depth]);
    let root = s.math(Math::Sqrt, &[under_root]);
    // `root - middle`, without cancelling near 0.
    let sum = s.binary(Plus, root, middle);
    let squared = s.binary(Over, depth, sum);
    s.math(Math::Sqrt, &[squared])
}

/// Refines a guess by Halley's method, each step of which triples the digits.
pub(super) fn erfinv(s: &mut Scalars<Guarded>, x: &[Id]) -> Id {
    let (size, one) = (s.math(Math::Fabs, x), s.number(x[0], 1.0));
    let (is_small, rest) = (s.with_number(Less, size, 0.5), s.binary(Minus, one, size));
    let mut root = erfinv_guess(s, size);
    for _ in 0..if s.ty(size) == Ty::F64 { 3 } else { 2 } {
        // Near 1, only the complement has digits.
        let (reached, left) = (s.math(Math::Erf, &[root]), s.math(Math::Erfc, &[root]));
        let (below, above) = (s.binary(Minus, reached, size), s.binary(Minus, rest, left));
        let (excess, negative) =
            (s.select(is_small, below, above), s.primitive(Primitive::Negative, &[root]));
        let exponent = s.binary(Times, negative, root);
        let density = s.math(Math::Exp, &[exponent]);
        let slope = s.with_number(Times, density, FRAC_2_SQRT_PI);
        let divisor = s.math(Math::Fma, &[root, excess, slope]);
        let step = s.binary(Over, excess, divisor);
        root = s.binary(Minus, root, step);
    }
    let (is_pole, infinity) = (s.binary(Equal, size, one), s.number(size, f64::INFINITY));
    let magnitude = s.select(is_pole, infinity, root);
    s.math(Math::Copysign, &[magnitude, x[0]])
}
