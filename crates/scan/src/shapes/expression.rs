//! Size expressions as sympy prints them: fractions exactly, and floats as Python has them. Truth is 1 and falsehood 0.

use std::collections::BTreeMap;

use num_rational::Ratio;
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub, Signed, checked_pow};
use recanon_ir::limits::MAX_NESTING;
use recanon_ir::{NumberFunction, Scalar};

/// Values for the symbols of symbolic points, such as `s0`. They override those that a point records.
pub type Bindings = BTreeMap<String, i64>;

/// Wide enough that rounding a value whose parts fit in 64 bits cannot overflow.
type Fraction = Ratio<i128>;

#[derive(Clone, Copy)]
enum Number {
    Exact(Fraction),
    Real(f64),
}

impl Number {
    fn of(scalar: Scalar) -> Number {
        scalar.as_i64().map_or(Number::Real(scalar.as_f64()), |whole| Number::Exact(i128::from(whole).into()))
    }

    fn scalar(self) -> Scalar {
        match self {
            Number::Exact(exact) if exact.is_integer() => Scalar::Int(exact.to_integer() as i64),
            Number::Exact(exact) => Scalar::Float(*exact.numer() as f64 / *exact.denom() as f64),
            Number::Real(real) => Scalar::Float(real),
        }
    }
}

/// Infix operators with their precedence in Python, each before any that it starts with.
const INFIX: [(&str, u8); 15] = [
    ("**", 7),
    ("//", 5),
    ("==", 1),
    ("!=", 1),
    ("<=", 1),
    (">=", 1),
    ("<", 1),
    (">", 1),
    ("|", 2),
    ("&", 3),
    ("+", 4),
    ("-", 4),
    ("*", 5),
    ("/", 5),
    ("%", 5),
];
const PREFIX_PRECEDENCE: u8 = 6;

/// A size has no value, or one that is no integer.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("in `{text:.80}`: {cause}")]
pub struct SizeError {
    text: String,
    cause: String,
}

impl From<SizeError> for String {
    fn from(error: SizeError) -> String {
        error.to_string()
    }
}

/// The value of a size such as `2*s0 + 1`. `values` may also hold those of whole calls, by their text.
///
/// # Errors
/// If it has no value, or that is no integer.
pub fn evaluate_size(text: &str, values: &Bindings) -> Result<i64, SizeError> {
    if let Ok(plain) = text.parse() {
        return Ok(plain);
    }
    let mut parser = Parser { rest: text, values, depth: 0 };
    let value = parser.expression(0).and_then(|value| match (parser.rest.trim(), value) {
        ("", Number::Exact(exact)) if exact.is_integer() => Ok(exact.to_integer() as i64),
        ("", Number::Exact(exact)) => Err(format!("{exact} is not an integer")),
        ("", Number::Real(real)) if real == real as i64 as f64 => Ok(real as i64),
        ("", Number::Real(real)) => Err(format!("{real} is not an integer")),
        _ => Err(parser.unexpected()),
    });
    value.map_err(|cause| SizeError { text: text.into(), cause })
}

struct Parser<'a> {
    rest: &'a str,
    values: &'a Bindings,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn unexpected(&self) -> String {
        if self.rest.is_empty() {
            "it ends too soon".into()
        } else {
            format!("`{:.20}` is not expected", self.rest)
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    /// Reads operands joined by operators whose precedence is above `floor`.
    fn expression(&mut self, floor: u8) -> Result<Number, String> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(format!("nested more than {MAX_NESTING} levels deep"));
        }
        let mut left = self.operand()?;
        while let Some(&(symbol, precedence)) =
            INFIX.iter().find(|(symbol, _)| self.rest.trim_start().starts_with(symbol))
            && precedence > floor
        {
            self.eat(symbol);
            let right = self.expression(if symbol == "**" { PREFIX_PRECEDENCE } else { precedence })?;
            left = apply(symbol, &[left, right])?;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Number, String> {
        if let Some(prefix) = ["-", "+", "~"].into_iter().find(|prefix| self.eat(prefix)) {
            let operand = self.expression(PREFIX_PRECEDENCE)?;
            return apply(prefix, &[operand]);
        }
        let start = self.rest;
        let word = self.word();
        if self.eat("(") {
            let mut arguments = vec![self.argument(word)?];
            while self.eat(",") {
                arguments.push(self.argument(word)?);
            }
            if !self.eat(")") {
                return Err(self.unexpected());
            }
            return match self.values.get(&start[..start.len() - self.rest.len()]) {
                Some(&known) => Ok(Number::of(Scalar::Int(known))),
                None => apply(word, &arguments.concat()),
            };
        }
        let value = match word {
            "" => return Err(self.unexpected()),
            "True" | "False" => Scalar::Bool(word == "True"),
            _ if word.starts_with(|c: char| c.is_ascii_digit()) => {
                let real = || word.parse().ok().filter(|_| word.contains(['.', 'e'])).map(Scalar::Float);
                word.parse()
                    .map(Scalar::Int)
                    .ok()
                    .or_else(real)
                    .ok_or_else(|| format!("`{word:.30}` is not a 64-bit number"))?
            }
            _ => Scalar::Int(*self.values.get(word).ok_or_else(|| format!("`{word:.30}` has no value"))?),
        };
        Ok(Number::of(value))
    }

    /// A name, or a number such as `1.5e-7`.
    fn word(&mut self) -> &'a str {
        let text = self.rest;
        let is_number = text.starts_with(|c: char| c.is_ascii_digit());
        let ends = |&(at, c): &(usize, char)| {
            !(c.is_alphanumeric()
                || "_.".contains(c)
                || (is_number && "+-".contains(c) && text[..at].ends_with('e')))
        };
        let (word, rest) = text.split_at(text.char_indices().find(ends).map_or(text.len(), |(at, _)| at));
        self.rest = rest;
        word
    }

    /// One number; or for `Piecewise`, the two of a `(value, condition)`.
    fn argument(&mut self, function: &str) -> Result<Vec<Number>, String> {
        if function != "Piecewise" || !self.eat("(") {
            return Ok(vec![self.expression(0)?]);
        }
        let value = self.expression(0)?;
        let condition = if self.eat(",") { self.expression(0)? } else { return Err(self.unexpected()) };
        if self.eat(")") { Ok(vec![value, condition]) } else { Err(self.unexpected()) }
    }
}

fn apply(name: &str, arguments: &[Number]) -> Result<Number, String> {
    use Number::{Exact, Real};
    let exact = |result: Option<Fraction>| result.filter(fits).map(Exact);
    let holds = |number: Number| number.scalar().as_f64() != 0.0;
    let result = match (name, arguments) {
        ("" | "+" | "Identity" | "Integer", &[a]) => Some(a),
        ("-", &[Real(a)]) => Some(Real(-a)),
        ("-", &[Exact(a)]) => exact(Some(-a)),
        ("~", &[a]) => Some(Number::of(Scalar::Bool(!holds(a)))),
        ("floor", &[Exact(a)]) => exact(Some(a.floor())),
        ("ceiling", &[Exact(a)]) => exact(Some(a.ceil())),
        ("+", &[Exact(a), Exact(b)]) => exact(a.checked_add(&b)),
        ("-", &[Exact(a), Exact(b)]) => exact(a.checked_sub(&b)),
        ("*", &[Exact(a), Exact(b)]) => exact(a.checked_mul(&b)),
        ("/" | "Rational", &[Exact(a), Exact(b)]) => exact(a.checked_div(&b)),
        ("//", &[Exact(a), Exact(b)]) => {
            exact(a.checked_div(&b).filter(fits).map(|quotient| quotient.floor()))
        }
        ("**" | "Pow", &[Exact(a), Exact(b)]) if b.is_integer() => {
            let power = checked_pow(a, b.to_integer().unsigned_abs() as usize).filter(fits);
            exact(if b.is_negative() {
                power.and_then(|power| Fraction::ONE.checked_div(&power))
            } else {
                power
            })
        }
        ("Piecewise", _) => {
            arguments.as_chunks().0.iter().find(|[_, condition]| holds(*condition)).map(|[value, _]| *value)
        }
        _ => {
            let function =
                NumberFunction::from_name(name).ok_or_else(|| format!("`{name:.30}` is not known"))?;
            function.apply(&Vec::from_iter(arguments.iter().map(|number| number.scalar()))).map(Number::of)
        }
    };
    result.ok_or_else(|| {
        format!("`{name}` divides by zero, gives more than 64 bits, or does not take these arguments")
    })
}

fn fits(number: &Fraction) -> bool {
    i64::try_from(*number.numer()).is_ok() && i64::try_from(*number.denom()).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_those_that_sympy_gives() {
        let values = Bindings::from([("s0".into(), 6), ("s1".into(), 7)]);
        for (text, expected) in [
            ("64*s0*s1 - 1", 2687),
            ("s0/4*2", 3),
            ("-s0**2", -36),
            ("2**3**2", 512),
            ("s0*2**-1", 3),
            ("((s1 - 1)//2) + 1", 4),
            ("-s1//2", -4),
            ("Mod(-s1, 4)", 1),
            ("ceiling(s1/2) + floor(0.5*s1)", 7),
            ("Max(1, s0, s1)", 7),
            ("Eq(Mod(s0, 4), 0)", 0),
            ("(s0 < s1) & Ne(s0, 1)", 1),
            ("Piecewise((1, Eq(s0, 5)), (s1, True))", 7),
            ("CeilToInt(1.0e-5*ToFloat(s0))", 1),
        ] {
            assert_eq!(evaluate_size(text, &values), Ok(expected), "{text}");
        }
    }

    #[test]
    fn each_failure_names_its_cause() {
        let values = Bindings::from([("s0".into(), 7)]);
        for (text, cause) in [
            ("s0/2", "7/2 is not an integer"),
            ("s9", "`s9` has no value"),
            ("s0//0", "divides by zero"),
            ("9**9**9", "more than 64 bits"),
            ("s0 s0", "is not expected"),
            ("__import__(1)", "is not known"),
            (&"(".repeat(100_000), "nested more than"),
        ] {
            assert!(evaluate_size(text, &values).unwrap_err().cause.contains(cause), "{text:.20}");
        }
    }
}
