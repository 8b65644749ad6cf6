//! Everything that a page holds passes through here.

use std::collections::{HashMap, HashSet};

use recanon_scrub::Scrubber;
use serde::Serialize;
use serde_json::Value;

/// The members that hold what was scrubbed and then packed.
const PACKED: [&str; 3] = ["graph", "code", "packedDiff"];

/// The JSON of `value`, with every text scrubbed. Texts that differed still do, since the page links by names.
pub(super) fn json(value: &impl Serialize, scrubber: &Scrubber) -> serde_json::Result<String> {
    let (mut value, mut texts) = (serde_json::to_value(value)?, Vec::new());
    gather(&mut value, &mut texts);
    let mut taken: HashSet<String> = texts.iter().map(|text| text.to_string()).collect();
    let mut known = HashMap::new();
    for text in texts {
        let scrubbed = known.entry(std::mem::take(text)).or_insert_with_key(|text| {
            let scrubbed = scrubber.scrub(text);
            let (mut name, mut number) = (scrubbed.clone(), 1);
            while name != *text && !taken.insert(name.clone()) {
                number += 1;
                name = format!("{scrubbed} ({number})");
            }
            name
        });
        text.clone_from(scrubbed);
    }
    serde_json::to_string(&value)
}

fn gather<'a>(value: &'a mut Value, texts: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| gather(item, texts)),
        Value::Object(members) => {
            let open =
                members.iter_mut().filter(|(key, it)| !(it.is_string() && PACKED.contains(&key.as_str())));
            open.for_each(|(_, member)| gather(member, texts));
        }
        _ => {}
    }
}
