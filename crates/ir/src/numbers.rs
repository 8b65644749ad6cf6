//! The functions that PyTorch computes sizes with, under their names in Python, in FX and in sympy.

use crate::{BinaryOp, Scalar};

/// A function of numbers, such as `round` or `OpaqueUnaryFn_sqrt`.
#[derive(Clone, Copy, Debug)]
pub struct NumberFunction(Kind);

#[derive(Clone, Copy, Debug)]
enum Kind {
    Infix(BinaryOp),
    Real(fn(f64) -> f64),
    /// Gives an `int`.
    Whole(fn(f64) -> f64),
    Other(fn(&[Scalar]) -> Option<Scalar>),
}

impl NumberFunction {
    /// Looks up a name such as `math.ceil`, `math_ceil`, `torch.sym_max` or `CeilToInt`.
    pub fn from_name(name: &str) -> Option<NumberFunction> {
        let prefixes =
            ["math.", "math_", "torch.sym_", "torch._sym_", "sym_", "OpaqueUnaryFn_", "BitwiseFn_bitwise_"];
        let short = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        let infix = |symbol| BinaryOp::from_name(symbol).map(Kind::Infix);
        let kind = match short {
            _ if let Some(op) = infix(name) => op,
            "and" | "And" => Kind::Other(|all| fold(all, "&")),
            "or" | "Or" => Kind::Other(|all| fold(all, "|")),
            "xor" => infix("^")?,
            "FloorDiv" | "CleanDiv" => infix("//")?,
            "Mod" | "PythonMod" => infix("%")?,
            "IntTrueDiv" | "FloatTrueDiv" => infix("/")?,
            "Pow" | "PowByNatural" | "FloatPow" => infix("**")?,
            "LShift" => infix("<<")?,
            "RShift" => infix(">>")?,
            "Eq" => infix("==")?,
            "Ne" => infix("!=")?,
            "Lt" => infix("<")?,
            "Le" => infix("<=")?,
            "Gt" => infix(">")?,
            "Ge" => infix(">=")?,
            "float" | "ToFloat" => Kind::Real(|real| real),
            "TruncToFloat" => Kind::Real(f64::trunc),
            "sqrt" => Kind::Real(f64::sqrt),
            "exp" => Kind::Real(f64::exp),
            "log" => Kind::Real(f64::ln),
            "log2" => Kind::Real(f64::log2),
            "sin" => Kind::Real(f64::sin),
            "cos" => Kind::Real(f64::cos),
            "tan" => Kind::Real(f64::tan),
            "sinh" => Kind::Real(f64::sinh),
            "cosh" => Kind::Real(f64::cosh),
            "tanh" => Kind::Real(f64::tanh),
            "asin" => Kind::Real(f64::asin),
            "acos" => Kind::Real(f64::acos),
            "atan" => Kind::Real(f64::atan),
            "asinh" => Kind::Real(f64::asinh),
            "floor" | "FloorToInt" => Kind::Whole(f64::floor),
            "ceil" | "ceiling" | "CeilToInt" => Kind::Whole(f64::ceil),
            "int" | "trunc" | "TruncToInt" => Kind::Whole(f64::trunc),
            "RoundToInt" => Kind::Whole(f64::round_ties_even),
            "round" | "RoundDecimal" => Kind::Other(round),
            "max" | "Max" => Kind::Other(|all| extreme(all, ">")),
            "min" | "Min" => Kind::Other(|all| extreme(all, "<")),
            "sum" => Kind::Other(|all| if all.is_empty() { Some(Scalar::Int(0)) } else { fold(all, "+") }),
            "abs" | "Abs" => Kind::Other(|all| match *all {
                [Scalar::Float(real)] => Some(Scalar::Float(real.abs())),
                [exact] => exact.as_i64()?.checked_abs().map(Scalar::Int),
                _ => None,
            }),
            "operator.neg" => Kind::Other(|all| apply("*", only(all)?, Scalar::Int(-1))),
            "not" | "Not" => Kind::Other(|all| Some(Scalar::Bool(only(all)?.as_f64() == 0.0))),
            "Identity" => Kind::Other(only),
            "ite" | "Where" => Kind::Other(|all| {
                let &[condition, then, otherwise] = all else { return None };
                Some(if condition.as_f64() != 0.0 { then } else { otherwise })
            }),
            "CeilDiv" => Kind::Other(|all| {
                let &[base, divisor] = all else { return None };
                apply("-", Scalar::Int(0), apply("//", apply("-", Scalar::Int(0), base)?, divisor)?)
            }),
            "ModularIndexing" => Kind::Other(|all| {
                let &[base, divisor, modulus] = all else { return None };
                apply("%", apply("//", base, divisor)?, modulus)
            }),
            "IsNonOverlappingAndDenseIndicator" => Kind::Other(is_dense),
            _ => return None,
        };
        Some(NumberFunction(kind))
    }

    /// What PyTorch computes; nothing where it would raise, or need an integer of more than 64 bits.
    pub fn apply(self, arguments: &[Scalar]) -> Option<Scalar> {
        match (self.0, arguments) {
            (Kind::Infix(op), &[left, right]) => op.apply(left, right),
            (Kind::Real(function), &[number]) => {
                let result = function(number.as_f64());
                (result.is_finite() || !number.as_f64().is_finite()).then_some(Scalar::Float(result))
            }
            (Kind::Whole(function), &[Scalar::Float(real)]) => whole(function(real)),
            (Kind::Whole(_), &[exact]) => exact.as_i64().map(Scalar::Int),
            (Kind::Other(function), _) => function(arguments),
            _ => None,
        }
    }
}

fn apply(symbol: &str, left: Scalar, right: Scalar) -> Option<Scalar> {
    BinaryOp::from_name(symbol)?.apply(left, right)
}

fn only(arguments: &[Scalar]) -> Option<Scalar> {
    if let &[only] = arguments { Some(only) } else { None }
}

fn whole(real: f64) -> Option<Scalar> {
    (real.abs() < 2_f64.powi(63)).then_some(Scalar::Int(real as i64))
}

fn fold(all: &[Scalar], symbol: &str) -> Option<Scalar> {
    let (first, rest) = all.split_first()?;
    rest.iter().try_fold(*first, |result, &more| apply(symbol, result, more))
}

/// The first number that no other beats under the comparison `symbol`.
fn extreme(all: &[Scalar], symbol: &str) -> Option<Scalar> {
    let beats = |more, best| apply(symbol, more, best) == Some(Scalar::Bool(true));
    all.iter().copied().reduce(|best, more| if beats(more, best) { more } else { best })
}

fn round(arguments: &[Scalar]) -> Option<Scalar> {
    match *arguments {
        [Scalar::Float(real)] => whole(real.round_ties_even()),
        // Formatting rounds the exact binary value, as Python does; scaling by a power of ten would not.
        [Scalar::Float(real), Scalar::Int(digits @ 0..)] => {
            format!("{real:.*}", digits.min(400) as usize).parse().ok().map(Scalar::Float)
        }
        [Scalar::Int(exact)] | [Scalar::Int(exact), Scalar::Int(0..)] => Some(Scalar::Int(exact)),
        [number, Scalar::Int(digits @ -18..0)] => {
            let unit = 10_f64.powi(-digits as i32);
            let rounded = (number.as_f64() / unit).round_ties_even() * unit;
            if number.as_i64().is_some() { whole(rounded) } else { Some(Scalar::Float(rounded)) }
        }
        _ => None,
    }
}

/// The arguments are all the sizes of a tensor, then all its strides.
fn is_dense(arguments: &[Scalar]) -> Option<Scalar> {
    let numbers: Vec<i64> = arguments.iter().map(|number| number.as_i64()).collect::<Option<_>>()?;
    let (sizes, strides) = numbers.split_at(numbers.len() / 2);
    let mut dims: Vec<(i64, i64)> = strides.iter().copied().zip(sizes.iter().copied()).collect();
    dims.retain(|&(_, size)| size != 1);
    dims.sort_by_key(|&(stride, _)| stride);
    let next = |step: i64, &(stride, size): &(i64, i64)| step.checked_mul(size).filter(|_| stride == step);
    Some(Scalar::Int((sizes == [0] || dims.iter().try_fold(1, next).is_some()).into()))
}
