//! Where in the Python source each line of a stage comes from.

mod assembly;
mod cursor;
mod entry;
mod llvm;
mod mlir;
mod sass;

pub(crate) use self::entry::{Entry, Files, Position, base_name};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Mlir,
    Llvm,
    Ptx,
    Amdgcn,
    Sass,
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
