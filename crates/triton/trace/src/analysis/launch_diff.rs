//! What stays the same and what varies across the launches of a kernel.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;

use indexmap::IndexMap;
use jiter::JsonValue;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::json::{Json, Style, comma, integer, key};

/// Fields that vary as a matter of course, so that their values are only counted.
const COUNTED: [&str; 4] = ["pid", "timestamp", "stream", "function"];
const COUNTED_AT_ANY_DEPTH: &str = "data_ptr";
const COMPARED: Style = Style { sorted: true, ..Style::LAUNCH };

/// Ascending numbers, as inclusive ranges.
#[derive(Default)]
struct Ranges(Vec<(usize, usize)>);

impl Ranges {
    fn push(&mut self, number: usize) {
        match self.0.last_mut() {
            Some((_, end)) if *end + 1 == number => *end = number,
            _ => self.0.push((number, number)),
        }
    }

    fn count(&self) -> usize {
        self.0.iter().map(|(start, end)| end - start + 1).sum()
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push(b'[');
        for (start, end) in &self.0 {
            comma(out);
            _ = write!(out, r#"{{"start":{start},"end":{end}}}"#);
        }
        out.push(b']');
    }
}

/// One path into the launches.
#[derive(Default)]
struct Field {
    below: IndexMap<String, Field, FxBuildHasher>,
    /// The text of each value that is not an object, with its launches. A counted field keeps the first alone.
    values: IndexMap<Vec<u8>, Ranges, FxBuildHasher>,
    /// The hashes of a counted field's values.
    counted: FxHashSet<u64>,
}

#[derive(Default)]
pub(crate) struct LaunchDiff {
    root: Field,
    launches: usize,
    ordinals: Ranges,
    scratch: Vec<u8>,
}

impl LaunchDiff {
    /// `ordinal` is the launch's place among those of its rank.
    pub(crate) fn add(&mut self, launch: &JsonValue, ordinal: usize) {
        for (name, value) in launch.members() {
            self.root.child(name).add(value, COUNTED.contains(&&**name), self.launches, &mut self.scratch);
        }
        self.launches += 1;
        self.ordinals.push(ordinal);
    }

    /// Adds the findings to the open object.
    pub(crate) fn write(mut self, out: &mut Vec<u8>) {
        integer(key(out, "total_launches"), self.launches);
        self.ordinals.write(key(out, "launch_index_map"));
        self.root.settle();
        let varying: Vec<_> = self
            .root
            .child("extracted_args")
            .below
            .extract_if(.., |_, argument| argument.has(true))
            .collect();

        key(out, "diffs").push(b'{');
        self.root.write_below(out, true);
        if !varying.is_empty() {
            key(out, "extracted_args").push(b'{');
            varying.iter().for_each(|(name, argument)| argument.write_argument(key(out, name)));
            out.push(b'}');
        }
        out.push(b'}');
        key(out, "sames").push(b'{');
        self.root.write_below(out, false);
        out.push(b'}');
    }
}

impl Field {
    fn child(&mut self, name: &str) -> &mut Field {
        let index = self.below.get_index_of(name);
        let index = index.unwrap_or_else(|| self.below.insert_full(name.into(), Field::default()).0);
        &mut self.below[index]
    }

    fn add(&mut self, value: &JsonValue, is_counted: bool, launch: usize, text: &mut Vec<u8>) {
        if let JsonValue::Object(members) = value {
            for (name, value) in members.iter() {
                self.child(name).add(value, name == COUNTED_AT_ANY_DEPTH, launch, text);
            }
            return;
        }
        text.clear();
        COMPARED.write(text, value);
        if is_counted {
            let mut hasher = DefaultHasher::new();
            text.hash(&mut hasher);
            self.counted.insert(hasher.finish());
            if !self.values.is_empty() {
                return;
            }
        }
        match self.values.get_mut(text) {
            Some(launches) => launches.push(launch),
            None => self.values.entry(text.clone()).or_default().push(launch),
        }
    }

    /// Where a field is an object in some launches only, its other values move under the key `(value)`.
    fn settle(&mut self) {
        if !self.below.is_empty() && !self.values.is_empty() {
            let (values, counted) = (std::mem::take(&mut self.values), std::mem::take(&mut self.counted));
            self.below.insert("(value)".into(), Field { values, counted, ..Field::default() });
        }
        self.below.values_mut().for_each(Field::settle);
    }

    /// Whether this is or holds a value that varies, or one that does not.
    fn has(&self, varying: bool) -> bool {
        match self.values.len().max(self.counted.len()) {
            0 => self.below.values().any(|field| field.has(varying)),
            distinct => varying == (distinct > 1),
        }
    }

    fn write_below(&self, out: &mut Vec<u8>, varying: bool) {
        for (name, field) in self.below.iter().filter(|(_, field)| field.has(varying)) {
            if field.below.is_empty() {
                field.write_values(key(out, name));
            } else {
                key(out, name).push(b'{');
                field.write_below(out, varying);
                out.push(b'}');
            }
        }
    }

    fn write_values(&self, out: &mut Vec<u8>) {
        if let count @ 2.. = self.counted.len() {
            _ = write!(
                out,
                r#"{{"diff_type":"summary","summary_text":"Varies across {count} unique values"}}"#
            );
        } else if self.values.len() > 1 {
            out.extend(br#"{"diff_type":"distribution","values":["#);
            for (value, launches) in &self.values {
                comma(out);
                out.push(b'{');
                key(out, "value").extend(value);
                integer(key(out, "count"), launches.count());
                launches.write(key(out, "launches"));
                out.push(b'}');
            }
            out.extend(b"]}");
        } else {
            out.extend(self.values.keys().flatten());
        }
    }

    fn write_argument(&self, out: &mut Vec<u8>) {
        if self.below.is_empty() {
            return self.write_values(out);
        }
        out.extend(br#"{"diff_type":"argument_diff""#);
        for (name, varying) in [("sames", false), ("diffs", true)] {
            key(out, name).push(b'{');
            self.write_flat(out, "", varying);
            out.push(b'}');
        }
        out.push(b'}');
    }

    /// The viewer shows one level of an argument, so deeper fields get dotted names.
    fn write_flat(&self, out: &mut Vec<u8>, prefix: &str, varying: bool) {
        for (name, field) in self.below.iter().filter(|(_, field)| field.has(varying)) {
            if field.below.is_empty() {
                field.write_values(key(out, &format!("{prefix}{name}")));
            } else {
                field.write_flat(out, &format!("{prefix}{name}."), varying);
            }
        }
    }
}
