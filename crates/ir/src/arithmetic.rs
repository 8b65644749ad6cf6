use std::cmp::Ordering;

use crate::Scalar;

/// An infix operator of Python.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BinaryOp {
    symbol: &'static str,
    function: &'static str,
}

const OPERATORS: [(&str, &str); 18] = [
    ("+", "operator.add"),
    ("-", "operator.sub"),
    ("*", "operator.mul"),
    ("/", "operator.truediv"),
    ("//", "operator.floordiv"),
    ("%", "operator.mod"),
    ("**", "operator.pow"),
    ("<<", "operator.lshift"),
    (">>", "operator.rshift"),
    ("&", "operator.and_"),
    ("|", "operator.or_"),
    ("^", "operator.xor"),
    ("==", "operator.eq"),
    ("!=", "operator.ne"),
    ("<", "operator.lt"),
    ("<=", "operator.le"),
    (">", "operator.gt"),
    (">=", "operator.ge"),
];

impl BinaryOp {
    /// Looks up a symbol (`*`) or its function (`operator.mul`).
    pub fn from_name(name: &str) -> Option<BinaryOp> {
        let &(symbol, function) =
            OPERATORS.iter().find(|(symbol, function)| *symbol == name || *function == name)?;
        Some(BinaryOp { symbol, function })
    }

    /// The symbol, such as `*`.
    pub fn symbol(self) -> &'static str {
        self.symbol
    }

    /// The function that FX calls for it, such as `operator.mul`.
    pub fn function(self) -> &'static str {
        self.function
    }

    /// What Python computes; nothing where it would raise, or need an integer of more than 64 bits.
    pub fn apply(self, left: Scalar, right: Scalar) -> Option<Scalar> {
        let ints = left.as_i64().zip(right.as_i64());
        let order = ints.map_or_else(|| left.as_f64().partial_cmp(&right.as_f64()), |(a, b)| Some(a.cmp(&b)));
        let holds = |test: fn(Ordering) -> bool| Some(Scalar::Bool(order.is_some_and(test)));
        match (self.symbol, ints, left, right) {
            ("==", ..) => holds(Ordering::is_eq),
            ("!=", ..) => Some(Scalar::Bool(order != Some(Ordering::Equal))),
            ("<", ..) => holds(Ordering::is_lt),
            ("<=", ..) => holds(Ordering::is_le),
            (">", ..) => holds(Ordering::is_gt),
            (">=", ..) => holds(Ordering::is_ge),
            ("&" | "|" | "^", Some((a, b)), Scalar::Bool(_), Scalar::Bool(_)) => {
                Some(Scalar::Bool(self.on_ints(a, b)? != 0))
            }
            (symbol, Some((a, b)), ..) if symbol != "/" && (symbol != "**" || b >= 0) => {
                self.on_ints(a, b).map(Scalar::Int)
            }
            _ => self.on_floats(left.as_f64(), right.as_f64()).map(Scalar::Float),
        }
    }

    fn on_ints(self, a: i64, b: i64) -> Option<i64> {
        // Python rounds quotients down, where Rust rounds toward zero.
        let floor = || Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)));
        match self.symbol {
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "//" => floor(),
            "%" => Some(a.wrapping_sub(floor()?.wrapping_mul(b))),
            "**" => a.checked_pow(b.try_into().ok()?),
            "<<" => a.checked_mul(2_i64.checked_pow(b.try_into().ok()?)?),
            ">>" => (b >= 0).then(|| a >> b.min(63)),
            "&" => Some(a & b),
            "|" => Some(a | b),
            "^" => Some(a ^ b),
            _ => None,
        }
    }

    fn on_floats(self, a: f64, b: f64) -> Option<f64> {
        let remainder = || if a % b != 0.0 && (a < 0.0) != (b < 0.0) { a % b + b } else { a % b };
        match self.symbol {
            "+" => Some(a + b),
            "-" => Some(a - b),
            "*" => Some(a * b),
            "/" if b != 0.0 => Some(a / b),
            "//" if b != 0.0 => Some(((a - remainder()) / b).round()),
            "%" if b != 0.0 => Some(remainder()),
            "**" => Some(a.powf(b)).filter(|power| power.is_finite() || !(a + b).is_finite()),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::BinaryOp;
    use crate::Scalar::{Bool, Float, Int};

    #[test]
    fn results_are_pythons() {
        let cases = [
            (Int(-7), "//", Int(2), Some(Int(-4))),
            (Int(7), "%", Int(-2), Some(Int(-1))),
            (Int(6), "/", Int(3), Some(Float(2.0))),
            (Int(2), "**", Int(-1), Some(Float(0.5))),
            (Float(1.0), "//", Float(0.1), Some(Float(9.0))),
            (Int(1), "==", Float(1.0), Some(Bool(true))),
            (Bool(true), "&", Bool(false), Some(Bool(false))),
            (Int(1), "//", Int(0), None),
            (Int(2), "**", Int(64), None),
            (Int(i64::MIN), "//", Int(-1), None),
        ];
        for (left, symbol, right, python) in cases {
            assert_eq!(
                BinaryOp::from_name(symbol).unwrap().apply(left, right),
                python,
                "{left} {symbol} {right}"
            );
        }
    }
}
