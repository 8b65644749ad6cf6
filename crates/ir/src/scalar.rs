use std::fmt;
use std::hash::{Hash, Hasher};

/// A Python number or bool.
///
/// Two scalars are equal when no program could tell them apart: `1`, `1.0` and `True` all differ, as do
/// `0.0` and `-0.0`, while every NaN equals every other. It prints as Python's `repr` does.
#[derive(Clone, Copy, Debug)]
pub enum Scalar {
    /// `True` or `False`.
    Bool(bool),
    /// An `int`.
    Int(i64),
    /// A `float`.
    Float(f64),
}

impl Scalar {
    /// The value as a float, rounded if need be.
    pub fn as_f64(self) -> f64 {
        match self {
            Scalar::Bool(value) => f64::from(u8::from(value)),
            Scalar::Int(value) => value as f64,
            Scalar::Float(value) => value,
        }
    }

    /// The value as an integer, unless it is a float.
    pub fn as_i64(self) -> Option<i64> {
        match self {
            Scalar::Bool(value) => Some(value.into()),
            Scalar::Int(value) => Some(value),
            Scalar::Float(_) => None,
        }
    }

    fn identity(self) -> (u8, u64) {
        match self {
            Scalar::Bool(value) => (0, u64::from(value)),
            Scalar::Int(value) => (1, value as u64),
            Scalar::Float(value) if value.is_nan() => (2, f64::NAN.to_bits()),
            Scalar::Float(value) => (2, value.to_bits()),
        }
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Scalar::Bool(value) => f.write_str(if value { "True" } else { "False" }),
            Scalar::Int(value) => write!(f, "{value}"),
            Scalar::Float(value) if value.is_nan() => f.write_str("nan"),
            Scalar::Float(value) => {
                // Rust switches to an exponent where Python does, but Python signs and pads it.
                let text = format!("{value:?}");
                match text
                    .split_once('e')
                    .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
                {
                    Some((digits, power)) => write!(f, "{digits}e{power:+03}"),
                    None => f.write_str(&text),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Scalar::{Bool, Float, Int};

    #[test]
    fn floats_print_as_python_prints_them() {
        let cases = [
            (1e-5, "1e-05"),
            (0.0001, "0.0001"),
            (1e15, "1000000000000000.0"),
            (1e16, "1e+16"),
            (-3.4028234663852886e38, "-3.4028234663852886e+38"),
            (5e-324, "5e-324"),
            (-0.0, "-0.0"),
            (f64::NEG_INFINITY, "-inf"),
            (f64::NAN, "nan"),
        ];
        for (value, python) in cases {
            assert_eq!(Float(value).to_string(), python);
        }
    }

    #[test]
    fn equality_is_what_a_program_can_observe() {
        assert_ne!(Int(1), Float(1.0));
        assert_ne!(Int(1), Bool(true));
        assert_ne!(Float(0.0), Float(-0.0));
        assert_eq!(Float(f64::NAN), Float(-f64::NAN));
    }
}
