//! Compilations and launches, for the commands that look at single ones.

use jiter::{Jiter, JiterError, JsonValue, Peek};
use serde_json::{Map, Value};

use crate::{Argument, PtxOption, UnknownPtxOption, numbers, ptx_options};

/// Reads an object without the keys `skipped` of its top two levels. Non-finite floats become the strings that tritonparse
/// writes for them, integers past 64 bits become strings of digits, and a size such as `4.0` becomes `4`.
pub(crate) fn read_object(bytes: &[u8], skipped: &[&str]) -> Result<Value, JiterError> {
    let mut json = Jiter::new(bytes).with_allow_inf_nan();
    let mut object = members(&mut json, skipped, 2)?;
    numbers::respell(&mut object);
    json.finish().map(|()| object)
}

/// The `stack` of an event that [`read_object`] has taken.
pub(crate) fn stack_of(bytes: &[u8]) -> Option<JsonValue<'_>> {
    let mut json = Jiter::new(bytes).with_allow_inf_nan();
    let mut is_stack = json.next_object().ok()?? == "stack";
    while !is_stack {
        json.next_skip().ok()?;
        is_stack = json.next_key().ok()?? == "stack";
    }
    json.next_value().ok()
}

fn members(json: &mut Jiter, skipped: &[&str], levels: usize) -> Result<Value, JiterError> {
    let (mut object, mut key) = (Map::new(), json.next_object()?.map(String::from));
    while let Some(name) = key {
        match json.peek()? {
            _ if skipped.contains(&name.as_str()) => json.next_skip()?,
            Peek::Object if levels > 1 => _ = object.insert(name, members(json, skipped, levels - 1)?),
            _ => _ = object.insert(name, owned(&json.next_value()?)),
        }
        key = json.next_key()?.map(String::from);
    }
    Ok(Value::Object(object))
}

pub(crate) fn owned(value: &JsonValue) -> Value {
    match value {
        JsonValue::Null => Value::Null,
        JsonValue::Bool(value) => (*value).into(),
        JsonValue::Int(value) => (*value).into(),
        JsonValue::BigInt(value) => {
            u64::try_from(value).map_or_else(|_| value.to_string().into(), Value::from)
        }
        JsonValue::Float(value) if value.is_finite() => (*value).into(),
        JsonValue::Float(value) => value.to_string().to_lowercase().into(),
        JsonValue::Str(text) => text.as_ref().into(),
        JsonValue::Array(items) => items.iter().map(owned).collect(),
        JsonValue::Object(members) => {
            members.iter().map(|(key, value)| (key.as_ref(), owned(value))).collect()
        }
    }
}

/// One compiled variant of a kernel.
#[derive(Clone, Debug)]
pub struct Compilation {
    event: Value,
}

impl Compilation {
    /// The compilation that `event` records, if it has a hash.
    pub fn from_event(event: Value) -> Option<Compilation> {
        event["payload"]["metadata"]["hash"].is_string().then_some(Compilation { event })
    }

    /// The event, without its source mappings.
    pub fn event(&self) -> &Value {
        &self.event
    }

    /// The options and resources: `num_warps`, `shared`, `src_constants` and so on.
    pub fn metadata(&self) -> &Value {
        &self.event["payload"]["metadata"]
    }

    /// What identifies the variant.
    pub fn hash(&self) -> &str {
        self.metadata()["hash"].as_str().unwrap_or_default()
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        self.metadata()["name"].as_str().unwrap_or_default()
    }

    /// The kernel's Python, if that was recorded.
    pub fn source(&self) -> &str {
        self.event["payload"]["python_source"]["code"].as_str().unwrap_or_default()
    }

    /// Those of the recorded `ptx_options` that change the code.
    pub fn ptx_options(&self) -> Result<Vec<PtxOption>, UnknownPtxOption> {
        match &self.metadata()["ptx_options"] {
            Value::Null => Ok(Vec::new()),
            Value::String(text) => ptx_options::read(text),
            other => Err(UnknownPtxOption(other.to_string())),
        }
    }

    /// The text of a stage such as `ptx`, unless the trace has only a note in its place.
    pub fn stage(&self, extension: &str) -> Option<&str> {
        let files = self.event["payload"]["file_content"].as_object()?;
        let (_, text) = files.iter().find(|(name, _)| name.rsplit('.').next() == Some(extension))?;
        text.as_str().filter(|text| !text.is_empty() && !text.starts_with('<'))
    }
}

/// One launch of a kernel. It keeps its arguments as text, since a trace may have millions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// The kernel's name.
    pub name: String,
    /// The hash of its compilation, if that was recorded.
    pub hash: Option<String>,
    /// The grid as recorded: one to three sizes.
    pub grid: Option<Vec<u64>>,
    /// Its place among the launches of this name, from 0: the peer's launch id.
    pub id: usize,
    /// Its file, as an index into [`Recording::files`](crate::Recording::files).
    pub file: usize,
    /// Its place among that file's records, from 0: the peer's line.
    pub record: usize,
    /// Whether an autotuner made it only to time it. Only a [`Recording`](crate::Recording) can tell.
    pub is_trial: bool,
    arguments: Option<Box<str>>,
    inductor_arguments: Option<Box<str>>,
}

impl Launch {
    /// The launch that `event` records, as the first of its name, file and record.
    pub fn from_event(event: &Value) -> Launch {
        let metadata = &event["compilation_metadata"];
        let inductor = &event["extracted_inductor_args"];
        let arguments =
            event["extracted_args"].as_object().filter(|named| named.values().all(Value::is_object));
        Launch {
            name: metadata["name"].as_str().or(event["name"].as_str()).unwrap_or_default().into(),
            hash: metadata["hash"].as_str().map(String::from),
            grid: event["grid"].as_array().and_then(|sizes| sizes.iter().map(Value::as_u64).collect()),
            id: 0,
            file: 0,
            record: 0,
            is_trial: false,
            arguments: arguments.map(|_| event["extracted_args"].to_string().into()),
            inductor_arguments: inductor
                .as_object()
                .filter(|named| !named.is_empty())
                .map(|_| inductor.to_string().into()),
        }
    }

    /// Whether its arguments were recorded.
    pub fn has_arguments(&self) -> bool {
        self.arguments.is_some()
    }

    /// The `extracted_inductor_args`, if there are any.
    pub fn inductor_descriptors(&self) -> Option<Map<String, Value>> {
        serde_json::from_str(self.inductor_arguments.as_ref()?).ok()
    }

    /// The `extracted_args` as recorded, in the order of the signature; none if they were not.
    pub fn descriptors(&self) -> Option<Map<String, Value>> {
        serde_json::from_str(self.arguments.as_ref()?).ok()
    }

    /// The same, read.
    pub fn arguments(&self) -> Option<Vec<(String, Argument)>> {
        let read = |(name, descriptor)| (name, Argument::from_descriptor(&descriptor));
        Some(self.descriptors()?.into_iter().map(read).collect())
    }
}
