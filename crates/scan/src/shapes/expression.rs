//! Size expressions as sympy prints them, evaluated exactly. Truth is 1 and falsehood 0.

use num_rational::Ratio;
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub, Signed, checked_pow};
use recanon_ir::limits::MAX_NESTING;

use super::Bindings;

/// Wide enough that rounding a value whose parts fit in 64 bits cannot overflow.
type Number = Ratio<i128>;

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

pub(crate) fn integer(text: &str, values: &Bindings) -> Result<i64, String> {
    let mut parser = Parser { rest: text, values, depth: 0 };
    let value = parser.expression(0).and_then(|value| match parser.rest.trim() {
        "" if value.is_integer() => Ok(value.to_integer() as i64),
        "" => Err(format!("{value} is not an integer")),
        _ => Err(parser.unexpected()),
    });
    value.map_err(|cause| format!("in `{text:.80}`: {cause}"))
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
        let (word, rest) = self.rest.split_at(
            self.rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').unwrap_or(self.rest.len()),
        );
        self.rest = rest;
        if self.eat("(") {
            let mut arguments = vec![self.expression(0)?];
            while self.eat(",") {
                arguments.push(self.expression(0)?);
            }
            return if self.eat(")") { apply(word, &arguments) } else { Err(self.unexpected()) };
        }
        match word {
            "" => Err(self.unexpected()),
            "True" | "False" => Ok(truth(word == "True")),
            _ if word.starts_with(|c: char| c.is_ascii_digit()) => {
                decimal(word).ok_or_else(|| format!("`{word:.30}` is not a 64-bit number"))
            }
            _ => self
                .values
                .get(word)
                .map(|&value| i128::from(value).into())
                .ok_or_else(|| format!("`{word:.30}` has no value")),
        }
    }
}

fn truth(holds: bool) -> Number {
    i128::from(holds).into()
}

fn decimal(word: &str) -> Option<Number> {
    let (whole, fraction) = word.split_once('.').unwrap_or((word, ""));
    let fraction = fraction.trim_end_matches('0');
    let digits: i64 = format!("{whole}{fraction}").parse().ok()?;
    Some(Number::new(digits.into(), 10_i64.checked_pow(fraction.len().try_into().ok()?)?.into()))
}

fn apply(name: &str, arguments: &[Number]) -> Result<Number, String> {
    let zero = truth(false);
    let quotient = |a: Number, b: Number| Some(a.checked_div(&b).filter(fits)?.floor());
    let remainder = |a: Number, b: Number| a.checked_sub(&quotient(a, b)?.checked_mul(&b)?);
    let result = match (name, arguments) {
        ("" | "+" | "Identity" | "ToFloat" | "Integer", &[a]) => Some(a),
        ("-", &[a]) => Some(-a),
        ("~" | "Not", &[a]) => Some(truth(a == zero)),
        ("Abs" | "abs", &[a]) => Some(a.abs()),
        ("floor" | "FloorToInt", &[a]) => Some(a.floor()),
        ("ceiling" | "ceil" | "CeilToInt", &[a]) => Some(a.ceil()),
        ("TruncToInt" | "int", &[a]) => Some(a.trunc()),
        ("+", &[a, b]) => a.checked_add(&b),
        ("-", &[a, b]) => a.checked_sub(&b),
        ("*", &[a, b]) => a.checked_mul(&b),
        ("/" | "Rational" | "IntTrueDiv" | "FloatTrueDiv", &[a, b]) => a.checked_div(&b),
        ("//" | "FloorDiv" | "CleanDiv", &[a, b]) => quotient(a, b),
        ("CeilDiv", &[a, b]) => quotient(-a, b).map(|floor| -floor),
        ("%" | "Mod" | "PythonMod", &[a, b]) => remainder(a, b),
        ("ModularIndexing", &[a, b, c]) => quotient(a, b).and_then(|floor| remainder(floor, c)),
        ("**" | "Pow" | "PowByNatural", &[a, b]) if b.is_integer() => {
            let power = checked_pow(a, b.to_integer().unsigned_abs() as usize).filter(fits);
            if b.is_negative() { power.and_then(|power| truth(true).checked_div(&power)) } else { power }
        }
        ("==" | "Eq", &[a, b]) => Some(truth(a == b)),
        ("!=" | "Ne", &[a, b]) => Some(truth(a != b)),
        ("<" | "Lt", &[a, b]) => Some(truth(a < b)),
        ("<=" | "Le", &[a, b]) => Some(truth(a <= b)),
        (">" | "Gt", &[a, b]) => Some(truth(a > b)),
        (">=" | "Ge", &[a, b]) => Some(truth(a >= b)),
        ("&" | "And", _) => Some(truth(!arguments.contains(&zero))),
        ("|" | "Or", _) => Some(truth(arguments.iter().any(|&argument| argument != zero))),
        ("Max" | "max", _) => arguments.iter().max().copied(),
        ("Min" | "min", _) => arguments.iter().min().copied(),
        _ => return Err(format!("`{name:.30}` is not known with these {} argument(s)", arguments.len())),
    };
    result.filter(fits).ok_or_else(|| format!("`{name}` divides by zero or gives more than 64 bits"))
}

fn fits(number: &Number) -> bool {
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
        ] {
            assert_eq!(integer(text, &values), Ok(expected), "{text}");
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
            assert!(integer(text, &values).unwrap_err().contains(cause), "{text:.20}");
        }
    }
}
