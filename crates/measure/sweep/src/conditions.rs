//! Whether two sweeps were measured alike, so that their times may stand in one file.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::setup::Setup;

/// The plain settings that a time depends on, under their keys. One that is not stated is null.
pub(crate) fn named(setup: &Setup) -> [(&'static str, Value); 9] {
    [
        ("backend", json!(setup.backend)),
        ("device", json!(setup.device)),
        ("l2", json!(setup.l2)),
        ("seed", json!(setup.seed)),
        ("verify", json!(setup.verify)),
        ("specialize", json!(setup.specialize)),
        ("tuned", json!(setup.tuned.then_some(true))),
        ("dynamic", json!(setup.dynamic.then_some(true))),
        ("side", json!(Some(&setup.side).filter(|side| !side.is_empty()))),
    ]
}

/// Names the first condition in which `theirs` differs.
pub(crate) fn check(ours: &Setup, theirs: &Setup) -> Result<(), String> {
    check_where(ours, theirs, |_| true)
}

/// The same, for the conditions that `stated` has.
pub(crate) fn check_stated(stated: &Setup, theirs: &Setup) -> Result<(), String> {
    check_where(stated, theirs, |value| !value.is_null() && *value != json!({}))
}

fn check_where(ours: &Setup, theirs: &Setup, counts: impl Fn(&Value) -> bool) -> Result<(), String> {
    let plain = named(ours).into_iter().zip(named(theirs)).map(|((key, a), (_, b))| (key, a != b, a, b));
    let (a, b) = (&ours.inductor_config, &theirs.inductor_config);
    let options = ("inductor_config", options(a) != options(b), json!(a), json!(b));
    // A symbol that only one of them binds may occur only in its points.
    let symbols = ours.bind.iter().filter_map(|(symbol, a)| {
        theirs.bind.get(symbol).map(|b| (symbol.as_str(), a != b, json!(a), json!(b)))
    });
    match plain.chain([options]).chain(symbols).find(|(_, differs, ours, _)| *differs && counts(ours)) {
        Some((key, _, ours, theirs)) => Err(format!("was measured with {key} {theirs}, not {ours}")),
        None => Ok(()),
    }
}

fn options(written: &BTreeMap<String, Value>) -> Vec<(&String, String)> {
    let spelled = |value: &Value| value.as_str().map_or_else(|| spelling(&value.to_string()), spelling);
    written.iter().map(|(name, value)| (name, spelled(value))).collect()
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
