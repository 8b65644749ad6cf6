use super::schema::{OpClass, Slot};

/// What was known of an overload when the hashes of stored programs were defined.
///
/// Whatever goes into a hash, or into how `partition` cuts and spells a region, reads this and not the operator's
/// definition, so that learning more about an operator changes no hash. It comes from the marks in the last column of
/// `schemas.tsv`, which a new row does not get and an old row does not change.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Frozen {
    /// [`OpClass::Unknown`] if its schema came later.
    pub class: OpClass,
    /// `None` if its schema came later.
    pub slots: Option<&'static [Slot]>,
    /// Whether its first two arguments count as unordered.
    pub commutes: bool,
    /// Whether its shape rule, if it has one, came later and so must not overrule the annotations of a whole graph.
    pub has_later_layout: bool,
    /// Whether its shape rule, if it has one, came later and so must not decide how a region is spelled.
    pub has_later_spelling: bool,
    /// Whether it may be in any region, but is not worth one by itself.
    pub is_transparent: bool,
}

/// The last column of a row.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    pub(super) schema: bool,
    pub(super) commutes: bool,
    pub(super) layout: bool,
    pub(super) spelling: bool,
    pub(super) transparent: bool,
}

impl Marks {
    pub(super) fn read(column: &str) -> Marks {
        let mut marks = Marks::default();
        for mark in column.split(' ') {
            match mark {
                "schema" => marks.schema = true,
                "commutes" => marks.commutes = true,
                "layout" => marks.layout = true,
                "spelling" => marks.spelling = true,
                "transparent" => marks.transparent = true,
                _ => {}
            }
        }
        marks
    }
}
