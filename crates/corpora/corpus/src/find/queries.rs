//! Reading queries, and the files that name them.

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use recanon_ir::{Diagnostic, Excerpt};
use recanon_pattern::{Library, SyntaxError};
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::Pattern;

const MAX_FILE_BYTES: u64 = 16 << 20;

/// The named queries that can be used on a corpus. They display as a table.
pub struct Queries(Library);

impl Queries {
    /// The built-in ones, then those in the `queries.txt` of `corpus`, then those in `files`.
    pub fn read(corpus: &Path, files: &[PathBuf]) -> Result<Queries, Diagnostic> {
        let mut library = Library::builtin().clone();
        for path in Some(corpus.join("queries.txt")).filter(|own| own.exists()).iter().chain(files) {
            let text = text_of(path).map_err(|cause| Diagnostic::error(path, cause))?;
            library.define(&text).map_err(|error| located(path, &text, error))?;
        }
        Ok(Queries(library))
    }

    /// The query may name custom operators that only `patterns` have.
    pub fn parse(
        &mut self,
        query: &str,
        patterns: &[Pattern],
    ) -> Result<recanon_pattern::Pattern, Diagnostic> {
        let parsed = self.0.parse(query).or_else(|_| {
            patterns.iter().flat_map(|it| it.graph.nodes()).for_each(|node| self.0.add_operator(&node.op));
            self.0.parse(query)
        });
        parsed.map_err(|error| located(Path::new("query"), query, error))
    }

    /// The operator that `query` starts with, and the named query for its decomposed form, if there is one. Inductor
    /// decomposes `layer_norm` and the like, so the operator finds nothing where that would.
    pub fn decomposed<'a>(&'a self, query: &'a str) -> Option<(&'a str, &'a str)> {
        let operator = query.split('(').next().unwrap_or_default().trim();
        let letters = operator.replace('_', "");
        let is_meant = |name: &&str| *name != query.trim() && letters.ends_with(&name.replace('_', ""));
        let names = self.0.queries().into_iter().map(|(name, _)| name);
        Some((operator, names.filter(is_meant).max_by_key(|name| name.len())?))
    }
}

impl Serialize for Queries {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entry = |(name, description)| json!({"name": name, "description": description});
        serializer.collect_seq(self.0.queries().into_iter().map(entry))
    }
}

impl fmt::Display for Queries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.0.queries().into_iter().map(|(name, description)| [name.into(), description.into()]);
        f.write_str(&recanon_text::table(["query", "finds"], &Vec::from_iter(rows)))
    }
}

fn text_of(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    if bytes.contains(&0) {
        return Err(io::Error::other("not UTF-8 text"));
    }
    // A comment in another encoding does no harm.
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn located(path: &Path, text: &str, error: SyntaxError) -> Diagnostic {
    Diagnostic::error(path, error.message).at(Some(Excerpt::new(text, error.span)))
}
