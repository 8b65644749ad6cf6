//! Takes the folders of the recording machine out of what is written, since a script's folder gets passed on. Names
//! stay, as one may also be a word of the code.

use recanon_scrub::{Scrubber, without_hidden_paths};
use serde_json::Value;

pub(crate) fn shorten_in_stage(extension: &str, text: &str) -> String {
    let scrubber = Scrubber::default();
    scrubber.scrub(&without_hidden_paths(extension, text, &scrubber))
}

/// The source and the values of arguments are the user's own text, and stay.
pub(crate) fn shorten_in_event(value: &mut Value) {
    match value {
        Value::String(text) => *text = Scrubber::default().scrub(text),
        Value::Array(items) => items.iter_mut().for_each(shorten_in_event),
        Value::Object(members) => {
            for (key, member) in members {
                match (member, key.rsplit_once('.')) {
                    (Value::String(_), _) if key == "value" || key == "code" => {}
                    (Value::String(text), Some((_, extension))) if text.contains('\n') => {
                        *text = shorten_in_stage(extension, text)
                    }
                    (member, _) => shorten_in_event(member),
                }
            }
        }
        _ => {}
    }
}
