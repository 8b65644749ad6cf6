//! Reading files within the size limit, whatever editor or system saved them.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use recanon_ir::limits::{FORMAT_VERSION, MAX_FILE_BYTES};
use recanon_ir::{Diagnostic, json};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::entry;

pub(crate) fn bytes(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let failed = |error| Diagnostic::error(path, error);
    let metadata = path.metadata().map_err(failed)?;
    // Opening a named pipe would wait for ever.
    if !metadata.is_file() {
        return Err(Diagnostic::error(path, "not a regular file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(Diagnostic::error(
            path,
            format!("larger than the limit of {} MiB", MAX_FILE_BYTES >> 20),
        ));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes))
        .map_err(failed)?;
    Ok(bytes)
}

pub(crate) fn text_of<'a>(path: &Path, bytes: &'a [u8]) -> Result<Cow<'a, str>, Diagnostic> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err(Diagnostic::error(path, "not valid UTF-8; save it in that encoding"));
    }
    Ok(text)
}

/// The JSON in a file that a person may have saved, which may have a byte-order mark or a bare `NaN`.
pub fn json(path: &Path) -> Result<Value, Diagnostic> {
    json_of(path, &bytes(path)?)
}

pub(crate) fn json_of(path: &Path, bytes: &[u8]) -> Result<Value, Diagnostic> {
    let value: Value = json::from_str(&text_of(path, bytes)?)
        .map_err(|error| Diagnostic::error(path, format!("not valid JSON: {error}")))?;
    match entry::count(&value, "format_version").map_err(|cause| Diagnostic::error(path, cause))? {
        Some(version) if version > FORMAT_VERSION => {
            Err(Diagnostic::error(path, format!("has format version {version}, which needs a newer recanon")))
        }
        _ => Ok(value),
    }
}

/// What is below `root` and `is_wanted`, in order of name and through links, without what a writer has left.
pub(crate) fn walk(
    root: &Path,
    mut is_wanted: impl FnMut(&DirEntry) -> bool,
) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> {
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    entries
        .filter_entry(move |entry| {
            (entry.depth() == 0 || !recanon_os::is_scratch(entry.path())) && is_wanted(entry)
        })
        .filter(|entry| !entry.as_ref().is_err_and(|error| error.path().is_some_and(recanon_os::is_scratch)))
}

/// What `read` gives while no write to `folder` takes effect.
pub fn read_whole<T>(folder: &Path, read: impl FnMut() -> T) -> Result<T, Diagnostic> {
    recanon_os::read_whole(folder, read).map_err(|error| Diagnostic::error(error.path, error.cause))
}

pub(crate) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// `path` below `root`, with forward slashes; `.` for `root` itself.
pub(crate) fn relative_name(path: &Path, root: &Path) -> String {
    let parts: Vec<_> =
        path.strip_prefix(root).unwrap_or(path).iter().map(|part| part.to_string_lossy()).collect();
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}
