//! Whether the values given for symbols apply to anything.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::{Bindings, symbolic};
use crate::files;

/// A value was given for a symbol that no point has.
#[derive(Clone, Debug, thiserror::Error)]
#[error("there is no symbol `{name}`; {}", known_text(.known))]
pub struct UnknownSymbol {
    name: String,
    known: Vec<String>,
}

fn known_text(known: &[String]) -> String {
    match known {
        [] => "no point here has symbolic sizes".into(),
        _ => format!("the symbols here are {}", known.join(", ")),
    }
}

/// Checks that each of `bindings` sets a size of some point in or below `paths`. Files that cannot be read are left
/// for their readers to report.
///
/// # Errors
/// For the first that does not.
pub fn check_bindings(
    bindings: &Bindings,
    paths: impl IntoIterator<Item: AsRef<Path>>,
) -> Result<(), UnknownSymbol> {
    if bindings.is_empty() {
        return Ok(());
    }
    let entries =
        paths.into_iter().flat_map(|path| Vec::from_iter(files::walk(path.as_ref(), |_| true))).flatten();
    let lists_points = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || ["shapes.json", "index.json"].iter().any(|name| entry.file_name() == *name)
    };
    let files = entries.filter(|entry| entry.file_type().is_file() && lists_points(entry));
    let known: BTreeSet<String> =
        files.flat_map(|file| symbols_of(&files::json(file.path()).unwrap_or_default())).collect();
    match bindings.keys().find(|name| !known.contains(*name)) {
        Some(name) => Err(UnknownSymbol { name: name.clone(), known: known.into_iter().collect() }),
        None => Ok(()),
    }
}

/// A shapes file has one table of symbols, and an index one in each entry.
fn symbols_of(file: &Value) -> Vec<String> {
    let list = |list| Value::as_array(list).into_iter().flatten();
    let points = list(&file["points"]).map(|point| (point, file));
    let entries = list(&file["captured"]).chain(list(file)).map(|entry| (entry, entry));
    points.chain(entries).flat_map(|(point, table)| symbolic::used_symbols(point, table)).collect()
}
