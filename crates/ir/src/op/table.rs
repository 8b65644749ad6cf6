//! Every overload that has a schema, joined with the definition of its operator.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use super::definition::{Access, Passage};
use super::frozen::Marks;
use super::operator::Operator;
use super::schema::{self, OpClass, Slot};
use super::shape_rule::ShapeRule;

/// Every functional and in-place overload of `aten` and `prims`; `generate_schemas.py` writes the file.
pub(super) static OVERLOADS: LazyLock<FxHashMap<&'static str, Overload>> = LazyLock::new(|| {
    let rows = Vec::from_iter(include_str!("schemas.tsv").lines());
    let overloads = rows.into_iter().enumerate().map(|(row, line)| Overload::read(row, line));
    overloads.map(|overload| (overload.name, overload)).collect()
});

/// The operators of each namespace and short name. There are two where overloads have nothing in common.
static OPERATORS: LazyLock<FxHashMap<(&'static str, &'static str), Vec<Operator>>> = LazyLock::new(|| {
    let mut operators = FxHashMap::<_, Vec<_>>::default();
    for &operator in Operator::ALL {
        for overload in operator.definition().overloads {
            operators.entry(packet(overload)).or_default().push(operator);
        }
    }
    operators
});

/// The namespace and the short name. Namespaces that repeat the operators of another count as that.
fn packet(name: &str) -> (&str, &str) {
    let mut parts = name.split('.');
    let namespace = match parts.next().unwrap_or_default() {
        "prims" => "aten",
        "_c10d_functional_autograd" => "_c10d_functional",
        other => other,
    };
    (namespace, parts.next().unwrap_or_default())
}

fn lists(operator: Operator, overload: &str) -> bool {
    operator.definition().overloads.contains(&overload)
}

/// The operator that `name` is an overload of.
pub(super) fn operator_named(name: &str) -> Option<Operator> {
    let namesakes = OPERATORS.get(&packet(name))?;
    namesakes.iter().copied().find(|&operator| lists(operator, name)).or(namesakes.first().copied())
}

/// The operator that `name` is the in-place form of.
pub(super) fn operator_behind(name: &str) -> Option<Operator> {
    let (namespace, short) = packet(name);
    OPERATORS.get(&(namespace, short.strip_suffix('_')?))?.first().copied()
}

pub(super) struct Overload {
    pub(super) name: &'static str,
    pub(super) row: usize,
    pub(super) class: OpClass,
    signature: &'static str,
    slots: OnceLock<Vec<Slot>>,
    pub(super) marks: Marks,
    pub(super) operator: Option<Operator>,
    pub(super) out_of_place: Option<Operator>,
    pub(super) shape_rule: Option<ShapeRule>,
    pub(super) commutes: bool,
    pub(super) passage: Option<Passage>,
    pub(super) access: Access,
    pub(super) is_in_place: bool,
}

impl Overload {
    /// `line` has the name, the class, the arguments and the marks, with tabs between them.
    pub(super) fn read(row: usize, line: &'static str) -> Overload {
        let mut fields = line.split('\t');
        let [name, class, signature, marks] = [(); 4].map(|()| fields.next().unwrap_or_default());
        let class = match class {
            "pointwise" => OpClass::Pointwise,
            "reduction" => OpClass::Reduction,
            "view" => OpClass::View,
            "effect" => OpClass::Effect,
            _ => OpClass::Other,
        };
        let operator = operator_named(name);
        let out_of_place = operator_behind(name).or(operator);
        let listed = operator.filter(|&operator| lists(operator, name)).map(Operator::definition);
        let passage = listed.and_then(|definition| definition.passage);
        let access = out_of_place.and_then(|operator| operator.definition().access).unwrap_or(match class {
            OpClass::View => Access::View,
            OpClass::Reduction => Access::Reduce,
            _ if class == OpClass::Pointwise || passage == Some(Passage::Whole) => Access::Elementwise,
            _ => Access::Other,
        });
        let argument = |position| signature.split(';').nth(position).unwrap_or_default();
        Overload {
            name,
            row,
            class,
            signature,
            slots: OnceLock::new(),
            marks: Marks::read(marks),
            operator,
            out_of_place,
            shape_rule: listed.and_then(|definition| definition.shape),
            commutes: listed.is_some_and(|definition| definition.commutes) && argument(1).contains("Tensor"),
            passage,
            access,
            is_in_place: packet(name).1.ends_with('_') && argument(0).contains('!') && access != Access::View,
        }
    }

    pub(super) fn slots(&self) -> &[Slot] {
        self.slots.get_or_init(|| schema::slots(self.signature))
    }
}
