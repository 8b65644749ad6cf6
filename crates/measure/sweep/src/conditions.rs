//! Whether two sweeps were measured alike, so that their times may stand in one file.

use serde_json::{Map, Value};

use crate::Error;

const OPTIONS: &str = "inductor_config";
const CONDITIONS: [&str; 7] = ["backend", "device", "l2", "seed", "verify", OPTIONS, "specialize"];

/// Names the first condition that differs between two `_metadata`.
pub(super) fn check(ours: &Map<String, Value>, theirs: &Map<String, Value>) -> Result<(), Error> {
    for key in CONDITIONS {
        let [ours, theirs] = [ours, theirs].map(|metadata| metadata.get(key).unwrap_or(&Value::Null));
        check_one(key, ours, theirs)?;
    }
    // A symbol that only one of them binds may occur only in its points.
    let [ours, theirs] = [ours, theirs].map(|metadata| metadata.get("bind").and_then(Value::as_object));
    for (symbol, ours) in ours.into_iter().flatten() {
        theirs.and_then(|it| it.get(symbol)).map_or(Ok(()), |theirs| check_one(symbol, ours, theirs))?;
    }
    Ok(())
}

pub(super) fn check_one(key: &str, ours: &Value, theirs: &Value) -> Result<(), Error> {
    if is_same(ours, theirs) || (key == OPTIONS && options(ours) == options(theirs)) {
        return Ok(());
    }
    Err(Error::Sweep(format!("was measured with {key} {theirs}, not {ours}")))
}

/// Tools that rewrite JSON turn `2` into `2.0`.
pub(super) fn is_same(a: &Value, b: &Value) -> bool {
    a == b || (a.is_f64() != b.is_f64() && a.as_f64() == b.as_f64())
}

fn options(written: &Value) -> Map<String, Value> {
    let spelled = |value: &Value| value.as_str().map_or_else(|| spelling(&value.to_string()), spelling);
    written
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name.clone(), spelled(value).into()))
        .collect()
}

/// One spelling for the texts that a worker reads as one Python value.
fn spelling(text: &str) -> String {
    match text {
        "true" | "True" => return "True".into(),
        "false" | "False" => return "False".into(),
        "None" => return text.into(),
        _ if text.starts_with(char::is_alphabetic) => return format!("'{text}'"),
        _ => {}
    }
    if let Some(float) = text.parse::<f64>().ok().filter(|_| text.contains(['.', 'e', 'E'])) {
        return format!("{float:?}");
    }
    let (mut spelled, mut quote) = (String::new(), None);
    for character in text.chars() {
        match (character, quote) {
            ('\'' | '"', _) if quote.is_none_or(|open| open == character) => {
                quote = quote.xor(Some(character));
                spelled.push('\'');
            }
            (' ', None) => {}
            _ => spelled.push(character),
        }
    }
    spelled
}

#[cfg(test)]
mod tests {
    use super::spelling;

    #[test]
    fn spellings_of_one_value_are_equal() {
        let equal = [["true", "True"], ["cpp", "\"cpp\""], [".5", "5e-1"], ["['a b', 1]", "[\"a b\",1]"]];
        equal.into_iter().for_each(|[a, b]| assert_eq!(spelling(a), spelling(b)));
        let unequal = [["True", "'True'"], ["None", "'None'"], ["1", "'1'"], ["1", "1.0"], ["'a b'", "'ab'"]];
        unequal.into_iter().for_each(|[a, b]| assert_ne!(spelling(a), spelling(b)));
    }
}
