//! What each pointwise operator computes. The values are its arguments in the schema's order, promoted.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use recanon_ir::{DType, Op, Scalar};

use crate::scalar::{Id, Scalars, Ty};

#[derive(Clone, Copy)]
pub(super) enum Formula {
    Infix(&'static str),
    Math(&'static str),
    /// Does nothing to integers.
    Rounding(&'static str),
    Helper(&'static str),
    Code(fn(&mut Scalars, &[Id]) -> Id),
    /// Rounds its own steps to the dtype.
    Stepwise(fn(&mut Scalars, &[Id], DType) -> Id, DType),
}

use Formula::*;

#[rustfmt::skip]
static SAME_NAME_IN_C: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "copysign", "cos", "cosh", "erf", "erfc", "exp", "exp2",
    "expm1", "lgamma", "log", "log10", "log1p", "log2", "rsqrt", "sin", "sinh", "sqrt", "tan", "tanh",
];

pub(super) fn find(op: &Op) -> Option<Formula> {
    Some(match op.name().split('.').nth(1)? {
        "abs" => {
            Code(|s, x| if s.ty(x[0]).is_float() { s.math("fabs", x) } else { s.helper("magnitude", x) })
        }
        "add" => Code(|s, x| scaled(s, "+", x[0], x[1], x[2])),
        "addcdiv" => Code(|s, x| added(s, "/", x)),
        "addcmul" => Code(|s, x| added(s, "*", x)),
        "bitwise_and" => Infix("&"),
        "bitwise_left_shift" | "__lshift__" => Helper("shift_left"),
        "bitwise_not" => Code(|s, x| s.with_number("^", x[0], -1.0)),
        "bitwise_or" => Infix("|"),
        "bitwise_right_shift" | "__rshift__" => Helper("shift_right"),
        "bitwise_xor" => Infix("^"),
        "ceil" => Rounding("ceil"),
        "clamp" | "hardtanh" => Code(|s, x| {
            let raised = s.helper("maximum", &x[..2]);
            s.helper("minimum", &[raised, x[2]])
        }),
        "clamp_max" | "minimum" => Helper("minimum"),
        "clamp_min" | "maximum" => Helper("maximum"),
        "div" => Infix("/"),
        "elu" => Code(elu),
        "eq" => Infix("=="),
        "floor" => Rounding("floor"),
        "fma" => Code(|s, x| scaled(s, "+", x[2], x[0], x[1])),
        "fmod" => Code(fmod),
        "ge" => Infix(">="),
        "gelu" => Code(|s, x| {
            let scaled = s.with_number("*", x[0], FRAC_1_SQRT_2);
            gate(s, x[0], "erf", scaled)
        }),
        "gt" => Infix(">"),
        "isinf" => Code(|s, x| {
            let real = s.cast(x[0], if s.ty(x[0]) == Ty::F64 { Ty::F64 } else { Ty::F32 });
            let size = s.math("fabs", &[real]);
            s.with_number("==", size, f64::INFINITY)
        }),
        "isnan" => Code(|s, x| s.infix("!=", x[0], x[0])),
        "le" => Infix("<="),
        "leaky_relu" => Code(|s, x| {
            let (is_positive, leaked) = (s.with_number(">", x[0], 0.0), s.infix("*", x[0], x[1]));
            s.select(is_positive, x[0], leaked)
        }),
        "lerp" => Code(lerp),
        "logical_and" => Code(|s, x| logical(s, "&", x)),
        "logical_not" => Code(|s, x| s.not(x[0])),
        "logical_or" => Code(|s, x| logical(s, "|", x)),
        "logical_xor" => Code(|s, x| logical(s, "^", x)),
        "lt" => Infix("<"),
        "masked_fill" => Code(|s, x| s.select(x[1], x[2], x[0])),
        "mul" => Infix("*"),
        "ne" => Infix("!="),
        "neg" => Helper("negative"),
        "pow" => Code(power),
        "reciprocal" => Code(|s, x| reciprocal(s, x[0])),
        "relu" => Code(|s, x| {
            let zero = s.number(x[0], 0.0);
            s.helper("maximum", &[x[0], zero])
        }),
        "remainder" => Code(remainder),
        "round" if op.name().ends_with("default") => Rounding("rint"),
        "rsub" => Code(|s, x| scaled(s, "-", x[1], x[0], x[2])),
        "sgn" | "sign" => Code(|s, x| {
            let sides = [">", "<"].map(|operator| s.with_number(operator, x[0], 0.0));
            let [above, below] = sides.map(|side| s.cast(side, Ty::I32));
            s.infix("-", above, below)
        }),
        "sigmoid" => Code(|s, x| sigmoid(s, x[0])),
        "signbit" => Code(signbit),
        "silu" => Code(|s, x| {
            let denominator = logistic_denominator(s, x[0]);
            s.infix("/", x[0], denominator)
        }),
        "sub" => Code(|s, x| scaled(s, "-", x[0], x[1], x[2])),
        "trunc" => Rounding("trunc"),
        "where" => Code(|s, x| s.select(x[0], x[1], x[2])),
        name => Math(SAME_NAME_IN_C.iter().find(|known| **known == name)?),
    })
}

pub(super) const GELU_BY_TANH: Formula = Code(|s, x| {
    let square = s.infix("*", x[0], x[0]);
    let (cube, weight) = (s.infix("*", square, x[0]), s.number(x[0], 0.044715));
    let sum = scaled(s, "+", x[0], cube, weight);
    let inner = s.with_number("*", sum, FRAC_2_SQRT_PI * FRAC_1_SQRT_2);
    gate(s, x[0], "tanh", inner)
});

pub(super) const TRUNCATED_PRODUCT: Formula = Code(|s, x| {
    let product = s.infix("*", x[0], x[1]);
    s.math("trunc", &[product])
});

impl Formula {
    pub(super) fn apply(self, s: &mut Scalars, x: &[Id]) -> Id {
        match self {
            Infix(operator) => s.infix(operator, x[0], x[1]),
            Rounding(_) if !s.ty(x[0]).is_float() => x[0],
            Math(name) | Rounding(name) => s.math(name, x),
            Helper(name) => s.helper(name, x),
            Code(code) => code(s, x),
            Stepwise(code, dtype) => code(s, x, dtype),
        }
    }
}

/// `a + b * scale`, or with a minus. Eager rounds it once on both devices.
fn scaled(s: &mut Scalars, operator: &'static str, a: Id, b: Id, scale: Id) -> Id {
    if s.as_constant(scale).is_some_and(|it| it.as_f64() == 1.0) {
        return s.infix(operator, a, b);
    }
    if s.ty(a).is_float() {
        let b = if operator == "-" { s.helper("negative", &[b]) } else { b };
        return s.math("fma", &[b, scale, a]);
    }
    let product = s.infix("*", b, scale);
    s.infix(operator, a, product)
}

/// `addcmul` or `addcdiv`, grouped as eager groups it on a GPU.
fn added(s: &mut Scalars, operator: &'static str, x: &[Id]) -> Id {
    if operator == "*" && s.as_constant(x[3]).is_some_and(|it| it.as_f64() == 1.0) {
        return scaled(s, "+", x[0], x[1], x[2]);
    }
    let term = s.infix(operator, x[1], x[2]);
    scaled(s, "+", x[0], term, x[3])
}

/// The same as eager groups them on the CPU.
pub(super) const ADDCMUL_ON_CPU: Formula = Code(|s, x| {
    let first = s.infix("*", x[3], x[1]);
    scaled(s, "+", x[0], first, x[2])
});
pub(super) const ADDCDIV_ON_CPU: Formula = Code(|s, x| {
    let first = s.infix("*", x[3], x[1]);
    let term = s.infix("/", first, x[2]);
    s.infix("+", x[0], term)
});

fn logical(s: &mut Scalars, operator: &'static str, x: &[Id]) -> Id {
    let [a, b] = [x[0], x[1]].map(|value| s.cast(value, Ty::Bool));
    s.infix(operator, a, b)
}

pub(super) fn signbit(s: &mut Scalars, x: &[Id]) -> Id {
    let one = s.number(x[0], 1.0);
    let signed = if s.ty(x[0]).is_float() { s.math("copysign", &[one, x[0]]) } else { x[0] };
    s.with_number("<", signed, 0.0)
}

fn reciprocal(s: &mut Scalars, x: Id) -> Id {
    let one = s.number(x, 1.0);
    s.infix("/", one, x)
}

fn logistic_denominator(s: &mut Scalars, x: Id) -> Id {
    let negative = s.helper("negative", &[x]);
    let power = s.math("exp", &[negative]);
    s.with_number("+", power, 1.0)
}

pub(super) fn sigmoid(s: &mut Scalars, x: Id) -> Id {
    let denominator = logistic_denominator(s, x);
    reciprocal(s, denominator)
}

/// `x / 2 * (1 + curve(inner))`.
fn gate(s: &mut Scalars, x: Id, curve: &'static str, inner: Id) -> Id {
    let (half, curved) = (s.with_number("*", x, 0.5), s.math(curve, &[inner]));
    let raised = s.with_number("+", curved, 1.0);
    s.infix("*", half, raised)
}

fn elu(s: &mut Scalars, x: &[Id]) -> Id {
    let (inner, depth) = (s.infix("*", x[0], x[3]), s.infix("*", x[1], x[2]));
    let curved = s.math("expm1", &[inner]);
    let (is_positive, above, below) =
        (s.with_number(">", x[0], 0.0), s.infix("*", x[0], x[2]), s.infix("*", curved, depth));
    s.select(is_positive, above, below)
}

/// From the nearer end, so that both ends are exact.
fn lerp(s: &mut Scalars, x: &[Id]) -> Id {
    let (span, size, left) =
        (s.infix("-", x[1], x[0]), s.math("fabs", &x[2..3]), s.with_number("-", x[2], 1.0));
    let (is_near, from_start, from_end) =
        (s.with_number("<", size, 0.5), scaled(s, "+", x[0], span, x[2]), scaled(s, "+", x[1], span, left));
    s.select(is_near, from_start, from_end)
}

fn fmod(s: &mut Scalars, x: &[Id]) -> Id {
    if s.ty(x[0]).is_float() { s.math("fmod", x) } else { s.helper("remainder", x) }
}

/// Whether the `rest` of a truncating division is not that of a flooring one.
fn has_other_sign(s: &mut Scalars, rest: Id, divisor: Id) -> Id {
    let [own, theirs] = [rest, divisor].map(|value| s.with_number("<", value, 0.0));
    let (differs, is_inexact) = (s.infix("!=", own, theirs), s.with_number("!=", rest, 0.0));
    s.and(differs, is_inexact)
}

/// With the sign of the divisor.
fn remainder(s: &mut Scalars, x: &[Id]) -> Id {
    let rest = fmod(s, x);
    let (is_moved, moved) = (has_other_sign(s, rest, x[1]), s.infix("+", rest, x[1]));
    s.select(is_moved, moved, rest)
}

pub(super) fn truncated_quotient(s: &mut Scalars, x: &[Id], steps: DType) -> Id {
    if !steps.is_float() {
        return s.helper("quotient", x);
    }
    let quotient = s.infix("/", x[0], x[1]);
    let quotient = s.convert(quotient, steps);
    s.math("trunc", &[quotient])
}

/// As Python's: from the exact remainder, since the rounded quotient can be a whole number too high.
pub(super) fn floored_quotient(s: &mut Scalars, x: &[Id], steps: DType) -> Id {
    if steps.is_float() { floored(s, x, steps, steps) } else { s.helper("floored_quotient", x) }
}

/// The same with only its floor rounded. A third value is the divisor's inverse, to multiply by.
pub(super) fn floored_quotient_on_cuda(s: &mut Scalars, x: &[Id], dtype: DType) -> Id {
    floored(s, x, Ty::of(dtype).dtype(), dtype)
}

fn floored(s: &mut Scalars, x: &[Id], steps: DType, of_floor: DType) -> Id {
    let step = |s: &mut Scalars, operator, a, b| {
        let exact = s.infix(operator, a, b);
        s.convert(exact, steps)
    };
    let (divide, by) = x.get(2).map_or(("/", x[1]), |&inverse| ("*", inverse));
    let (plain, rest) = (s.infix(divide, x[0], by), fmod(s, &x[..2]));
    let (multiple, is_lower) = (step(s, "-", x[0], rest), has_other_sign(s, rest, x[1]));
    let (truncated, borrow) = (step(s, divide, multiple, by), s.cast(is_lower, s.ty(rest)));
    let nearly = step(s, "-", truncated, borrow);
    let floor = s.math("floor", &[nearly]);
    let floor = s.convert(floor, of_floor);
    let fraction = s.infix("-", nearly, floor);
    let (is_short, next) = (s.with_number(">", fraction, 0.5), s.with_number("+", floor, 1.0));
    let (whole, zero) = (s.select(is_short, next, floor), s.number(rest, 0.0));
    let (is_zero, signed_zero) = (s.infix("==", nearly, zero), s.math("copysign", &[zero, plain]));
    let (quotient, is_by_zero) = (s.select(is_zero, signed_zero, whole), s.infix("==", x[1], zero));
    s.select(is_by_zero, plain, quotient)
}

fn power(s: &mut Scalars, x: &[Id]) -> Id {
    if s.ty(x[0]).is_float() { s.math("pow", x) } else { s.helper("power", x) }
}

/// PyTorch has these special cases too.
pub(super) fn power_by_number(s: &mut Scalars, x: &[Id], steps: DType) -> Id {
    let (base, is_float) = (x[0], steps.is_float());
    let times_base = |s: &mut Scalars, factor| {
        let product = s.infix("*", factor, base);
        s.convert(product, steps)
    };
    match s.as_constant(x[1]).map(Scalar::as_f64) {
        Some(1.0) => base,
        Some(exponent @ (2.0 | 3.0)) => (1..exponent as i32).fold(base, |power, _| times_base(s, power)),
        _ if !is_float => power(s, x),
        Some(0.5) => s.math("sqrt", &[base]),
        Some(-0.5) => s.math("rsqrt", &[base]),
        Some(-1.0) => reciprocal(s, base),
        Some(-2.0) => {
            let square = times_base(s, base);
            reciprocal(s, square)
        }
        _ => power(s, x),
    }
}
