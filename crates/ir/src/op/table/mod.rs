//! One row per operator. Signatures are spelled as PyTorch prints them, and a test holds them to that.

mod other;
mod pointwise;
mod reduction;
mod view;

use super::OpClass;

pub(super) struct Row {
    pub(super) name: &'static str,
    pub(super) signature: &'static str,
    pub(super) commutative: bool,
}

const fn op(name: &'static str, signature: &'static str) -> Row {
    Row { name, signature, commutative: false }
}

impl Row {
    const fn commutative(self) -> Row {
        Row { commutative: true, ..self }
    }
}

pub(super) fn rows() -> impl Iterator<Item = (OpClass, &'static Row)> {
    [
        (OpClass::Pointwise, pointwise::ROWS),
        (OpClass::Reduction, reduction::ROWS),
        (OpClass::View, view::ROWS),
        (OpClass::Other, other::ROWS),
    ]
    .into_iter()
    .flat_map(|(class, rows)| rows.iter().map(move |row| (class, row)))
}
