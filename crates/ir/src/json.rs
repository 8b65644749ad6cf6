//! JSON as Python reads and writes it.
//!
//! Python's `json` spells non-finite floats `NaN`, `Infinity` and `-Infinity`, which serde_json refuses.
//! Here they travel through serde as marked strings, so they survive being read and written again.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Scalar;

const MARK: char = '\0';
const ESCAPED_MARK: &str = "\\u0000";
const NON_FINITE: [(&str, f64); 3] =
    [("NaN", f64::NAN), ("Infinity", f64::INFINITY), ("-Infinity", f64::NEG_INFINITY)];

/// Reads a document that may hold non-finite floats.
pub fn from_str<T: DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_str(text).or_else(|error| match mark_non_finite(text) {
        Cow::Owned(marked) => serde_json::from_str(&marked),
        Cow::Borrowed(_) => Err(error),
    })
}

/// Writes `value` on one line, without spaces.
pub fn to_line(value: &Value) -> String {
    unmark_non_finite(value.to_string())
}

/// Writes `value` indented by two spaces, with a final newline.
pub fn to_pretty(value: &Value) -> String {
    unmark_non_finite(format!("{value:#}\n"))
}

/// The number or bool that `value` holds.
pub fn to_scalar(value: &Value) -> Option<Scalar> {
    match value {
        Value::Bool(value) => Some(Scalar::Bool(*value)),
        Value::Number(number) if number.is_f64() => number.as_f64().map(Scalar::Float),
        Value::Number(number) => number.as_i64().map(Scalar::Int),
        Value::String(text) => {
            let word = text.strip_prefix(MARK)?;
            NON_FINITE.iter().find(|(name, _)| *name == word).map(|&(_, value)| Scalar::Float(value))
        }
        _ => None,
    }
}

/// The integer that `value` holds, however a tool has saved it: `12`, `12.0`, `1.2e1`, `"12"` or `"12.0"`.
pub fn to_integer<T: TryFrom<i128>>(value: &Value) -> Option<T> {
    // Beyond this, a float may have been rounded.
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let of_real = |real: f64| (real.fract() == 0.0 && real.abs() <= EXACT).then_some(real as i128);
    let integer = match value {
        Value::Number(number) => number.as_i128().or_else(|| of_real(number.as_f64()?)),
        Value::String(text) => text.trim().parse().ok().or_else(|| of_real(text.trim().parse().ok()?)),
        _ => None,
    };
    integer?.try_into().ok()
}

/// The JSON for `scalar`, to be written with [`to_line`] or [`to_pretty`].
pub fn from_scalar(scalar: Scalar) -> Value {
    match scalar {
        Scalar::Bool(value) => value.into(),
        Scalar::Int(value) => value.into(),
        Scalar::Float(value) => {
            match NON_FINITE.iter().find(|&&(_, special)| Scalar::Float(special) == scalar) {
                Some((name, _)) => format!("{MARK}{name}").into(),
                None => value.into(),
            }
        }
    }
}

fn mark_non_finite(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let mut marked = String::new();
    let (mut copied, mut at, mut in_string) = (0, 0, false);
    while at < bytes.len() {
        match bytes[at] {
            b'"' => in_string = !in_string,
            b'\\' if in_string => at += 1,
            b'N' | b'I' | b'-' if !in_string => {
                if let Some((name, _)) = NON_FINITE.iter().find(|(name, _)| text[at..].starts_with(name)) {
                    marked.extend([&text[copied..at], "\"", ESCAPED_MARK, name, "\""]);
                    copied = at + name.len();
                    at = copied - 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(marked + &text[copied..]) }
}

fn unmark_non_finite(text: String) -> String {
    if !text.contains(ESCAPED_MARK) {
        return text;
    }
    NON_FINITE.iter().fold(text, |text, (name, _)| text.replace(&format!("\"{ESCAPED_MARK}{name}\""), name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn non_finite_floats_survive_and_strings_that_name_them_are_left_alone() {
        let text = r#"{"a":[NaN,-Infinity,Infinity,-1.5],"b":"NaN \" Infinity"}"#;
        let value: Value = from_str(text).unwrap();
        assert_eq!(to_scalar(&value["a"][1]), Some(Scalar::Float(f64::NEG_INFINITY)));
        assert_eq!(value["b"], "NaN \" Infinity");
        assert_eq!(to_line(&value), text);
    }
}
