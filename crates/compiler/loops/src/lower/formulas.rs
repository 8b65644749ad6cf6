//! What each pointwise operator computes. The values are its arguments in the schema's order, promoted.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use recanon_ir::DType;
use recanon_ir::operator::Pointwise;
use recanon_tape::Number;

use self::Formula::{Code, Rounding, Stepwise};
use super::{division, special};
use crate::body::Guarded;
use crate::id::Id;
use crate::scalar::Binary::{self, *};
use crate::scalar::{Math, Primitive, Scalars, Ty};

#[derive(Clone, Copy)]
pub(super) enum Formula {
    Binary(Binary),
    Math(Math),
    /// Does nothing to integers.
    Rounding(Math),
    Primitive(Primitive),
    Code(fn(&mut Scalars<Guarded>, &[Id]) -> Id),
    /// Rounds its own steps to the dtype.
    Stepwise(fn(&mut Scalars<Guarded>, &[Id], DType) -> Id, DType),
}

/// `None` for those that a rule has replaced.
pub(super) fn of(operator: Pointwise) -> Option<Formula> {
    use Pointwise::*;
    Some(match operator {
        // They are only of use with complex numbers.
        Complex | ConjPhysical | Polar => return None,
        Abs => Code(|s, x| {
            if s.ty(x[0]).is_float() { s.math(Math::Fabs, x) } else { s.primitive(Primitive::Magnitude, x) }
        }),
        Acos => Formula::Math(Math::Acos),
        Acosh => Formula::Math(Math::Acosh),
        Add => Code(|s, x| scaled(s, Plus, x[0], x[1], x[2])),
        Addcdiv => Code(|s, x| added(s, Over, x)),
        Addcmul => Code(|s, x| added(s, Times, x)),
        Asin => Formula::Math(Math::Asin),
        Asinh => Formula::Math(Math::Asinh),
        Atan => Formula::Math(Math::Atan),
        Atan2 => Formula::Math(Math::Atan2),
        Atanh => Formula::Math(Math::Atanh),
        BitwiseAnd => Formula::Binary(And),
        BitwiseLeftShift => Formula::Primitive(Primitive::ShiftLeft),
        BitwiseNot => Code(|s, x| s.with_number(Xor, x[0], -1.0)),
        BitwiseOr => Formula::Binary(Or),
        BitwiseRightShift => Formula::Primitive(Primitive::ShiftRight),
        BitwiseXor => Formula::Binary(Xor),
        Ceil => Rounding(Math::Ceil),
        Clamp | Hardtanh => Code(|s, x| {
            let raised = s.primitive(Primitive::Maximum, &x[..2]);
            s.primitive(Primitive::Minimum, &[raised, x[2]])
        }),
        ClampMax | Minimum => Formula::Primitive(Primitive::Minimum),
        ClampMin | Maximum => Formula::Primitive(Primitive::Maximum),
        Copysign => Formula::Math(Math::Copysign),
        Cos => Formula::Math(Math::Cos),
        Cosh => Formula::Math(Math::Cosh),
        Div => Formula::Binary(Over),
        Elu => Code(elu),
        Eq => Formula::Binary(Equal),
        Erf => Formula::Math(Math::Erf),
        Erfc => Formula::Math(Math::Erfc),
        Erfinv => Code(special::erfinv),
        Exp => Formula::Math(Math::Exp),
        Exp2 => Formula::Math(Math::Exp2),
        Expm1 => Formula::Math(Math::Expm1),
        Floor => Rounding(Math::Floor),
        Fma => Code(|s, x| scaled(s, Plus, x[2], x[0], x[1])),
        Fmod => Code(division::fmod),
        Ge => Formula::Binary(AtLeast),
        Gelu => Code(|s, x| {
            let scaled = s.with_number(Times, x[0], FRAC_1_SQRT_2);
            gate(s, x[0], Math::Erf, scaled)
        }),
        Gt => Formula::Binary(Greater),
        Isinf => Code(|s, x| {
            let real = s.cast(x[0], if s.ty(x[0]) == Ty::F64 { Ty::F64 } else { Ty::F32 });
            let size = s.math(Math::Fabs, &[real]);
            s.with_number(Equal, size, f64::INFINITY)
        }),
        Le => Formula::Binary(AtMost),
        LeakyRelu => Code(|s, x| {
            let (is_positive, leaked) = (s.with_number(Greater, x[0], 0.0), s.binary(Times, x[0], x[1]));
            s.select(is_positive, x[0], leaked)
        }),
        Lerp => Code(lerp),
        Lgamma => Formula::Math(Math::Lgamma),
        Log => Formula::Math(Math::Log),
        Log10 => Formula::Math(Math::Log10),
        Log1p => Formula::Math(Math::Log1p),
        Log2 => Formula::Math(Math::Log2),
        LogicalAnd => Code(|s, x| logical(s, And, x)),
        LogicalNot => Code(|s, x| s.not(x[0])),
        LogicalOr => Code(|s, x| logical(s, Or, x)),
        LogicalXor => Code(|s, x| logical(s, Xor, x)),
        Lt => Formula::Binary(Less),
        MaskedFill => Code(|s, x| s.select(x[1], x[2], x[0])),
        Mul => Formula::Binary(Times),
        Ne => Formula::Binary(Unequal),
        Neg => Formula::Primitive(Primitive::Negative),
        Pow => Code(power),
        Reciprocal => Code(|s, x| reciprocal(s, x[0])),
        Remainder => Code(division::remainder),
        Round => Rounding(Math::Rint),
        Rsqrt => Formula::Math(Math::Rsqrt),
        Rsub => Code(|s, x| scaled(s, Minus, x[1], x[0], x[2])),
        Sigmoid => Code(|s, x| sigmoid(s, x[0])),
        Sign => Code(|s, x| {
            let sides = [Greater, Less].map(|operator| s.with_number(operator, x[0], 0.0));
            let [above, below] = sides.map(|side| s.cast(side, Ty::I32));
            s.binary(Minus, above, below)
        }),
        Signbit => Code(signbit),
        Silu => Code(|s, x| {
            let denominator = logistic_denominator(s, x[0]);
            s.binary(Over, x[0], denominator)
        }),
        Sin => Formula::Math(Math::Sin),
        Sinh => Formula::Math(Math::Sinh),
        Sqrt => Formula::Math(Math::Sqrt),
        Sub => Code(|s, x| scaled(s, Minus, x[0], x[1], x[2])),
        Tan => Formula::Math(Math::Tan),
        Tanh => Formula::Math(Math::Tanh),
        Trunc => Rounding(Math::Trunc),
        Where => Code(|s, x| s.select(x[0], x[1], x[2])),
        Isnan | Relu | Sgn | TrueDivide => return None,
    })
}

pub(super) const GELU_BY_TANH: Formula = Code(|s, x| {
    let square = s.binary(Times, x[0], x[0]);
    let (cube, weight) = (s.binary(Times, square, x[0]), s.number(x[0], 0.044715));
    let sum = scaled(s, Plus, x[0], cube, weight);
    let inner = s.with_number(Times, sum, FRAC_2_SQRT_PI * FRAC_1_SQRT_2);
    gate(s, x[0], Math::Tanh, inner)
});

pub(super) const TRUNCATED_PRODUCT: Formula = Code(|s, x| {
    let product = s.binary(Times, x[0], x[1]);
    s.math(Math::Trunc, &[product])
});

impl Formula {
    pub(super) fn apply(self, s: &mut Scalars<Guarded>, x: &[Id]) -> Id {
        match self {
            Formula::Binary(operator) => s.binary(operator, x[0], x[1]),
            Rounding(_) if !s.ty(x[0]).is_float() => x[0],
            Formula::Math(function) | Rounding(function) => s.math(function, x),
            Formula::Primitive(function) => s.primitive(function, x),
            Code(code) => code(s, x),
            Stepwise(code, dtype) => code(s, x, dtype),
        }
    }
}

/// `a + b * scale`, or with a minus. Eager rounds it once on both devices.
fn scaled(s: &mut Scalars<Guarded>, operator: Binary, a: Id, b: Id, scale: Id) -> Id {
    if s.as_constant(scale).is_some_and(|it| it.as_f64() == 1.0) {
        return s.binary(operator, a, b);
    }
    if s.ty(a).is_float() {
        let b = if operator == Minus { s.primitive(Primitive::Negative, &[b]) } else { b };
        return s.math(Math::Fma, &[b, scale, a]);
    }
    let product = s.binary(Times, b, scale);
    s.binary(operator, a, product)
}

/// `addcmul` or `addcdiv`, grouped as eager groups it on a GPU.
fn added(s: &mut Scalars<Guarded>, operator: Binary, x: &[Id]) -> Id {
    if operator == Times && s.as_constant(x[3]).is_some_and(|it| it.as_f64() == 1.0) {
        return scaled(s, Plus, x[0], x[1], x[2]);
    }
    let term = s.binary(operator, x[1], x[2]);
    scaled(s, Plus, x[0], term, x[3])
}

/// The same as eager groups them on the CPU.
pub(super) const ADDCMUL_ON_CPU: Formula = Code(|s, x| {
    let first = s.binary(Times, x[3], x[1]);
    scaled(s, Plus, x[0], first, x[2])
});
pub(super) const ADDCDIV_ON_CPU: Formula = Code(|s, x| {
    let first = s.binary(Times, x[3], x[1]);
    let term = s.binary(Over, first, x[2]);
    s.binary(Plus, x[0], term)
});

fn logical(s: &mut Scalars<Guarded>, operator: Binary, x: &[Id]) -> Id {
    let [a, b] = [x[0], x[1]].map(|value| s.cast(value, Ty::Bool));
    s.binary(operator, a, b)
}

fn signbit(s: &mut Scalars<Guarded>, x: &[Id]) -> Id {
    let one = s.number(x[0], 1.0);
    let signed = if s.ty(x[0]).is_float() { s.math(Math::Copysign, &[one, x[0]]) } else { x[0] };
    s.with_number(Less, signed, 0.0)
}

fn reciprocal(s: &mut Scalars<Guarded>, x: Id) -> Id {
    let one = s.number(x, 1.0);
    s.binary(Over, one, x)
}

fn logistic_denominator(s: &mut Scalars<Guarded>, x: Id) -> Id {
    let negative = s.primitive(Primitive::Negative, &[x]);
    let power = s.math(Math::Exp, &[negative]);
    s.with_number(Plus, power, 1.0)
}

pub(super) fn sigmoid(s: &mut Scalars<Guarded>, x: Id) -> Id {
    let denominator = logistic_denominator(s, x);
    reciprocal(s, denominator)
}

/// `x / 2 * (1 + curve(inner))`.
fn gate(s: &mut Scalars<Guarded>, x: Id, curve: Math, inner: Id) -> Id {
    let (half, curved) = (s.with_number(Times, x, 0.5), s.math(curve, &[inner]));
    let raised = s.with_number(Plus, curved, 1.0);
    s.binary(Times, half, raised)
}

fn elu(s: &mut Scalars<Guarded>, x: &[Id]) -> Id {
    let (inner, depth) = (s.binary(Times, x[0], x[3]), s.binary(Times, x[1], x[2]));
    let curved = s.math(Math::Expm1, &[inner]);
    let (is_positive, above, below) =
        (s.with_number(Greater, x[0], 0.0), s.binary(Times, x[0], x[2]), s.binary(Times, curved, depth));
    s.select(is_positive, above, below)
}

/// From the nearer end, so that both ends are exact.
fn lerp(s: &mut Scalars<Guarded>, x: &[Id]) -> Id {
    let (span, size, left) =
        (s.binary(Minus, x[1], x[0]), s.math(Math::Fabs, &x[2..3]), s.with_number(Minus, x[2], 1.0));
    let (is_near, from_start, from_end) = (
        s.with_number(Less, size, 0.5),
        scaled(s, Plus, x[0], span, x[2]),
        scaled(s, Plus, x[1], span, left),
    );
    s.select(is_near, from_start, from_end)
}

fn power(s: &mut Scalars<Guarded>, x: &[Id]) -> Id {
    if s.ty(x[0]).is_float() { s.math(Math::Pow, x) } else { s.primitive(Primitive::Power, x) }
}

/// Eager multiplies these out, and rounds each product.
pub(super) fn power_by_number(s: &mut Scalars<Guarded>, x: &[Id], steps: DType) -> Id {
    let (base, is_float) = (x[0], steps.is_float());
    let times_base = |s: &mut Scalars<Guarded>, factor| {
        let product = s.binary(Times, factor, base);
        s.convert(product, steps)
    };
    let exponent = s.as_constant(x[1]).map(Number::as_f64);
    match [1.0, 2.0, 3.0, -2.0].into_iter().find(|&it| exponent.is_some_and(|own| own == it)) {
        Some(1.0) => base,
        Some(exponent @ (2.0 | 3.0)) => (1..exponent as i32).fold(base, |power, _| times_base(s, power)),
        _ if !is_float => power(s, x),
        Some(-2.0) => {
            let square = times_base(s, base);
            reciprocal(s, square)
        }
        _ => power(s, x),
    }
}
