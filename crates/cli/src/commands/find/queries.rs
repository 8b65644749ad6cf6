//! Reading queries, and the files that name them.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use recanon_ir::{Diagnostic, Excerpt};
use recanon_pattern::{Library, Pattern, SyntaxError};

use crate::ui;

const MAX_FILE_BYTES: u64 = 16 << 20;

pub(crate) fn library(corpus: &Path, files: &[PathBuf]) -> Result<Library> {
    let mut library = Library::builtin().clone();
    for path in Some(corpus.join("queries.txt")).filter(|own| own.exists()).iter().chain(files) {
        let text = read(path).with_context(|| path.display().to_string())?;
        library.define(&text).map_err(|error| located(path, &text, error))?;
    }
    Ok(library)
}

/// The query may name custom operators that only `patterns` have.
pub(crate) fn parse(
    library: &mut Library,
    query: &str,
    patterns: &[recanon_corpus::Pattern],
) -> Result<Pattern> {
    let parsed = library.parse(query).or_else(|_| {
        patterns
            .iter()
            .flat_map(|pattern| pattern.graph.nodes())
            .for_each(|node| library.add_operator(&node.op));
        library.parse(query)
    });
    parsed.map_err(|error| located(Path::new("query"), query, error))
}

/// Inductor decomposes `layer_norm` and the like, so the operator finds nothing where the named query would.
pub(super) fn point_to_named(library: &Library, query: &str) {
    let operator = query.split('(').next().unwrap_or_default().trim();
    let letters = operator.replace('_', "");
    let is_meant = |name: &&str| *name != query.trim() && letters.ends_with(&name.replace('_', ""));
    if let Some(name) =
        library.queries().into_iter().map(|(name, _)| name).filter(is_meant).max_by_key(|name| name.len())
    {
        ui::note(format_args!(
            "note: `{operator}` here is one operator; the named query `{name}` also finds it decomposed"
        ));
    }
}

fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
    ensure!(!bytes.contains(&0), "not UTF-8 text");
    // A comment in another encoding does no harm.
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn located(path: &Path, text: &str, error: SyntaxError) -> anyhow::Error {
    ui::fatal(&Diagnostic::error(path, error.message).at(Some(Excerpt::new(text, error.span))))
}
