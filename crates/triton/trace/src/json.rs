//! Looking into borrowed JSON, and writing it as Python would.

use std::io::Write;
use std::sync::Arc;

use jiter::JsonValue;
use recanon_ir::json::to_integer;

pub(crate) type Member<'a> = (std::borrow::Cow<'a, str>, JsonValue<'a>);

/// Look-ups that give null, nothing or an empty list where a value has another shape.
pub(crate) trait Json<'a> {
    fn members(&self) -> &[Member<'a>];
    fn items(&self) -> &[JsonValue<'a>];
    fn get(&self, key: &str) -> &JsonValue<'a>;
    fn text(&self) -> Option<&str>;
    fn int(&self) -> Option<i64>;
    /// The member `key`, which is added if it is missing. What is not an object becomes one.
    fn slot(&mut self, key: &'a str) -> &mut JsonValue<'a>;
    fn take(&mut self, key: &str) -> JsonValue<'a>;
}

impl<'a> Json<'a> for JsonValue<'a> {
    fn members(&self) -> &[Member<'a>] {
        if let JsonValue::Object(members) = self { members } else { &[] }
    }

    fn items(&self) -> &[JsonValue<'a>] {
        if let JsonValue::Array(items) = self { items } else { &[] }
    }

    fn get(&self, key: &str) -> &JsonValue<'a> {
        static NULL: JsonValue = JsonValue::Null;
        self.members().iter().rfind(|(name, _)| name == key).map_or(&NULL, |(_, value)| value)
    }

    fn text(&self) -> Option<&str> {
        if let JsonValue::Str(text) = self { Some(text) } else { None }
    }

    fn int(&self) -> Option<i64> {
        match self {
            JsonValue::Int(value) => Some(*value),
            JsonValue::Float(value) => to_integer(&(*value).into()),
            JsonValue::Str(text) => to_integer(&text.as_ref().into()),
            _ => None,
        }
    }

    fn slot(&mut self, key: &'a str) -> &mut JsonValue<'a> {
        let JsonValue::Object(members) = self else {
            *self = JsonValue::Object(Arc::default());
            return self.slot(key);
        };
        let members = Arc::make_mut(members);
        let index = members.iter().rposition(|(name, _)| name == key).unwrap_or(members.len());
        if index == members.len() {
            members.push((key.into(), JsonValue::Null));
        }
        &mut members[index].1
    }

    fn take(&mut self, key: &str) -> JsonValue<'a> {
        let JsonValue::Object(members) = self else { return JsonValue::Null };
        let taken = Arc::make_mut(members).extract_if(.., |(name, _)| name == key).last();
        taken.map_or(JsonValue::Null, |(_, value)| value)
    }
}

/// How to write a value. It is always compact.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub(crate) sorted: bool,
    pub(crate) ascii: bool,
    /// Keys that are left out at every depth.
    pub(crate) without: &'static [&'static str],
    /// A string of more characters is replaced by a note.
    pub(crate) max_chars: usize,
}

impl Style {
    pub(crate) const PLAIN: Style =
        Style { sorted: false, ascii: false, without: &[], max_chars: usize::MAX };
    /// Some Triton versions put a whole binary in a launch.
    pub(crate) const LAUNCH: Style = Style { max_chars: 4096, ..Style::PLAIN };

    pub(crate) fn write(&self, out: &mut Vec<u8>, value: &JsonValue) {
        match value {
            JsonValue::Null => out.extend(b"null"),
            JsonValue::Bool(value) => out.extend(if *value { "true" } else { "false" }.as_bytes()),
            JsonValue::Int(value) => integer(out, *value),
            JsonValue::BigInt(value) => _ = write!(out, "{value}"),
            JsonValue::Float(value) => float(out, *value),
            JsonValue::Str(text) if text.len() > self.max_chars && text.chars().count() > self.max_chars => {
                _ = write!(out, "\"<{} chars omitted>\"", text.chars().count())
            }
            JsonValue::Str(text) => escaped(out, text, self.ascii),
            JsonValue::Array(items) => {
                out.push(b'[');
                for item in items.iter() {
                    comma(out);
                    self.write(out, item);
                }
                out.push(b']');
            }
            JsonValue::Object(members) => {
                out.push(b'{');
                if self.sorted {
                    let mut members: Vec<_> = members.iter().collect();
                    members.sort_by(|a, b| a.0.cmp(&b.0));
                    self.write_members(out, members);
                } else {
                    self.write_members(out, members.iter());
                }
                out.push(b'}');
            }
        }
    }

    /// Adds to the object that is open at the end of `out`.
    pub(crate) fn write_members<'a>(
        &self,
        out: &mut Vec<u8>,
        members: impl IntoIterator<Item = &'a Member<'a>>,
    ) {
        for (name, value) in members.into_iter().filter(|(name, _)| !self.without.contains(&name.as_ref())) {
            comma(out);
            escaped(out, name, self.ascii);
            out.push(b':');
            self.write(out, value);
        }
    }
}

/// Separates what comes next from the previous item of the open list or object, if it has one.
pub(crate) fn comma(out: &mut Vec<u8>) {
    if !matches!(out.last(), Some(b'{' | b'[')) {
        out.push(b',');
    }
}

/// Begins a member of the open object.
pub(crate) fn key<'o>(out: &'o mut Vec<u8>, name: &str) -> &'o mut Vec<u8> {
    comma(out);
    string(out, name);
    out.push(b':');
    out
}

pub(crate) fn integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend(itoa::Buffer::new().format(value).as_bytes());
}

pub(crate) fn string(out: &mut Vec<u8>, text: &str) {
    escaped(out, text, false);
}

pub(crate) fn built(out: &mut Vec<u8>, value: &serde_json::Value) {
    _ = serde_json::to_writer(out, value);
}

fn escaped(out: &mut Vec<u8>, mut rest: &str, ascii: bool) {
    let last_plain = if ascii { b'~' } else { u8::MAX };
    out.push(b'"');
    loop {
        let is_special = |byte| byte < b' ' || byte > last_plain || byte == b'"' || byte == b'\\';
        let (plain, special) = rest.split_at(rest.bytes().position(is_special).unwrap_or(rest.len()));
        out.extend(plain.as_bytes());
        let mut chars = special.chars();
        match chars.next() {
            None => return out.push(b'"'),
            Some('"') => out.extend(b"\\\""),
            Some('\\') => out.extend(b"\\\\"),
            Some('\n') => out.extend(b"\\n"),
            Some('\r') => out.extend(b"\\r"),
            Some('\t') => out.extend(b"\\t"),
            Some('\u{8}') => out.extend(b"\\b"),
            Some('\u{c}') => out.extend(b"\\f"),
            Some(other) => {
                other.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, "\\u{unit:04x}"))
            }
        }
        rest = chars.as_str();
    }
}

/// Python's `repr`. It is Rust's `Debug`, but for the exponent's sign and two digits, and for rounding a last
/// digit that could go either way to even, as Rust does only when given a precision.
fn float(out: &mut Vec<u8>, value: f64) {
    let shortest = format!("{value:?}");
    let decimals = shortest.split(['.', 'e']).nth(1).filter(|_| shortest.contains('.')).map_or(0, str::len);
    let even =
        if shortest.contains('e') { format!("{value:.decimals$e}") } else { format!("{value:.decimals$}") };
    let text = if even.parse() == Ok(value) { even } else { shortest };
    _ = match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) => write!(out, "{digits}e{power:+03}"),
        None if value.is_finite() => write!(out, "{text}"),
        None => write!(out, "\"{}\"", text.to_lowercase()),
    };
}

#[cfg(test)]
mod tests {
    #[test]
    fn floats_are_spelt_as_python_spells_them() {
        for text in ["1.0", "-0.0", "0.0001", "1e-05", "1.5e-07", "1e+16", "5e-324", "1.0000076293945312"] {
            let mut out = Vec::new();
            super::float(&mut out, text.parse().unwrap());
            assert_eq!(str::from_utf8(&out), Ok(text));
        }
    }
}
