//! What the reader of each syntax gives.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// Chains of aliases, scopes and callers are followed this far, which also ends cycles.
pub(super) const MAX_DEPTH: usize = 256;

/// The source files that a kernel's stages name. A [`Position`] holds an index into them.
pub(crate) type Files = IndexSet<String, FxBuildHasher>;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    pub(crate) file: usize,
    pub(crate) line: u64,
    pub(crate) column: u64,
}

/// The origin of one line of a stage.
#[derive(Clone, Copy, Default)]
pub(crate) struct Entry<'a> {
    /// From 1.
    pub(crate) stage_line: usize,
    pub(crate) position: Position,
    pub(crate) kind: Option<&'static str>,
    pub(crate) alias_id: Option<&'a str>,
    pub(crate) alias_name: Option<&'a str>,
    /// The ids of the callee and the caller.
    pub(crate) call: Option<(&'a str, &'a str)>,
    /// The outermost caller.
    pub(crate) inlined_at: Option<Position>,
}

impl Entry<'_> {
    pub(super) fn at(position: Position) -> Self {
        Entry { position, ..Entry::default() }
    }
}

pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(super) fn intern(files: &mut Files, path: &str) -> usize {
    files.get_index_of(path).unwrap_or_else(|| files.insert_full(path.into()).0)
}
