//! The files that an output is made from.

use std::path::Path;

/// Names what an output is made from: these files or folders, however they are spelled, and `part` of them.
pub fn source_of<'a>(paths: impl IntoIterator<Item = &'a Path>, part: &str) -> String {
    let paths = paths.into_iter().map(|path| path.canonicalize().unwrap_or_else(|_| path.into()));
    format!("{:?} {part}", Vec::from_iter(paths))
}

/// Whether `out` is one of `inputs`, however they are spelled.
pub fn replaces_any(out: &Path, inputs: impl IntoIterator<Item: AsRef<Path>>) -> bool {
    let Ok(out) = out.canonicalize() else { return false };
    inputs.into_iter().any(|input| input.as_ref().canonicalize().is_ok_and(|input| input == out))
}
