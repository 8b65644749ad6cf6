//! Where in the Python source each line of a stage comes from.

mod assembly;
mod llvm;
mod mlir;
mod sass;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// Chains of aliases, scopes and callers are followed this far, which also ends cycles.
const MAX_DEPTH: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Mlir,
    Llvm,
    Ptx,
    Amdgcn,
    Sass,
}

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
    fn at(position: Position) -> Self {
        Entry { position, ..Entry::default() }
    }
}

/// The entries of a stage. `files` holds those of the earlier stages, and gains the new ones.
pub(crate) fn read<'a>(syntax: Syntax, text: &'a str, files: &mut Files) -> Vec<Entry<'a>> {
    match syntax {
        Syntax::Mlir => mlir::read(text, files),
        Syntax::Llvm => llvm::read(text, files),
        Syntax::Ptx => assembly::read(text, "//", files),
        Syntax::Amdgcn => assembly::read(text, ";", files),
        Syntax::Sass => sass::read(text, files),
    }
}

pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn intern(files: &mut Files, path: &str) -> usize {
    files.get_index_of(path).unwrap_or_else(|| files.insert_full(path.into()).0)
}

fn numbered(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.split('\n'))
}

/// The rest of a line. Each step skips blanks, and then takes a token or fails.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    /// What follows the first `marker` in `text`.
    fn after(text: &'a str, marker: &str) -> Option<Cursor<'a>> {
        Some(Cursor(text.split_once(marker)?.1))
    }

    fn skip(&mut self, token: &str) -> Option<&mut Self> {
        self.0 = self.0.trim_ascii_start().strip_prefix(token)?;
        Some(self)
    }

    /// The digits right here, of which there may be none.
    fn digits(&mut self) -> &'a str {
        let digits;
        (digits, self.0) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        digits
    }

    fn number(&mut self) -> Option<u64> {
        self.skip("")?.digits().parse().ok()
    }

    fn quoted(&mut self) -> Option<&'a str> {
        let text;
        (text, self.0) = self.skip("\"")?.0.split_once('"')?;
        Some(text)
    }
}
