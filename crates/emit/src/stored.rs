//! The files that are there already, which new ones are laid over so that unknown keys survive.

use std::io::ErrorKind;
use std::path::Path;

use recanon_ir::json;
use recanon_ir::limits::{FORMAT_VERSION, MAX_FILE_BYTES};
use serde_json::{Map, Value};

use crate::EmitError;

pub(crate) type Object = Map<String, Value>;

/// Nothing if there is no such file.
pub(crate) fn bytes(path: &Path) -> Result<Option<Vec<u8>>, EmitError> {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() && metadata.len() <= MAX_FILE_BYTES => {
            std::fs::read(path).map(Some).map_err(EmitError::io(path))
        }
        Ok(_) => Err(EmitError::refused(
            path,
            format!("not a regular file of at most {} MiB", MAX_FILE_BYTES >> 20),
        )),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(EmitError::io(path)(error)),
    }
}

/// An empty object if there is no such file.
pub(crate) fn object(path: &Path) -> Result<Object, EmitError> {
    let Some(bytes) = bytes(path)? else { return Ok(Object::new()) };
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let object: Object = json::from_str(&text)
        .map_err(|error| EmitError::refused(path, format!("not a JSON object: {error}")))?;
    match object.get("format_version").and_then(json::to_integer::<u64>) {
        Some(version) if version > FORMAT_VERSION => Err(EmitError::refused(
            path,
            format!("has format version {version}, which needs a newer recanon"),
        )),
        _ => Ok(object),
    }
}

/// `old` with the keys of `new` set. Each of `optional` is removed unless `new` has it.
pub(crate) fn overlay(old: Option<&Object>, new: Value, optional: &[&str]) -> Value {
    let (Some(old), Value::Object(keys)) = (old.filter(|old| !old.is_empty()), &new) else { return new };
    let mut merged = keys.clone();
    let unknown = old.iter().filter(|(key, _)| !keys.contains_key(*key) && !optional.contains(&key.as_str()));
    merged.extend(unknown.map(|(key, value)| (key.clone(), value.clone())));
    merged.into()
}

/// Tells whether a file is still what was written. A change of line ends, as git may make, is no edit.
pub(crate) fn digest(text: &[u8]) -> String {
    let mut hasher = blake3::Hasher::new();
    text.split(|&byte| byte == b'\r').for_each(|part| _ = hasher.update(part));
    hasher.finalize().to_hex()[..16].to_owned()
}
