mod schema;
mod table;

use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use schema::Slot;

/// The broad kind of an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OpClass {
    /// Works element by element.
    Pointwise,
    /// Carries PyTorch's reduction tag.
    Reduction,
    /// May return the memory of its first argument.
    View,
    /// Picks one of several results: `value[i]`.
    GetItem,
    /// Python arithmetic on symbolic numbers: `operator.mul`, `math.ceil`, `torch.sym_max`.
    Python,
    /// In the operator table, and none of the above.
    Other,
    /// Under `torch.ops`, but not in the operator table.
    Unknown,
}

struct Known {
    row: &'static table::Row,
    class: OpClass,
    slots: Vec<Slot>,
}

static KNOWN: LazyLock<FxHashMap<&'static str, Known>> = LazyLock::new(|| {
    table::rows()
        .map(|(class, row)| (row.name, Known { row, class, slots: schema::slots(row.signature) }))
        .collect()
});

/// What a node calls.
#[derive(Clone)]
pub struct Op(Repr);

#[derive(Clone)]
enum Repr {
    Known(&'static Known),
    GetItem,
    Python(Box<str>),
    Unknown(Box<str>),
}

impl Op {
    /// `value[i]`, named `getitem`.
    pub const GET_ITEM: Op = Op(Repr::GetItem);

    /// The operator `torch.ops.<name>`, such as `aten.add.Tensor`. It need not be in the table.
    pub fn torch(name: &str) -> Op {
        Op(KNOWN.get(name).map_or_else(|| Repr::Unknown(name.into()), Repr::Known))
    }

    /// A Python function of numbers, by its dotted name, such as `operator.mul`.
    pub fn python(name: &str) -> Op {
        Op(Repr::Python(name.into()))
    }

    /// Every operator in the table.
    pub fn known() -> impl Iterator<Item = Op> {
        table::rows().map(|(_, row)| Op::torch(row.name))
    }

    /// The full name, without `torch.ops.`.
    pub fn name(&self) -> &str {
        match &self.0 {
            Repr::Known(known) => known.row.name,
            Repr::GetItem => "getitem",
            Repr::Python(name) | Repr::Unknown(name) => name,
        }
    }

    /// The name without namespace and overload: `add` for `aten.add.Tensor`.
    pub fn short_name(&self) -> &str {
        self.name().split('.').nth(1).unwrap_or(self.name())
    }

    /// The broad kind of the operator.
    pub fn class(&self) -> OpClass {
        match &self.0 {
            Repr::Known(known) => known.class,
            Repr::GetItem => OpClass::GetItem,
            Repr::Python(_) => OpClass::Python,
            Repr::Unknown(_) => OpClass::Unknown,
        }
    }

    /// The arguments of the schema, if the operator is in the table.
    pub fn slots(&self) -> Option<&'static [Slot]> {
        match self.0 {
            Repr::Known(known) => Some(&known.slots),
            _ => None,
        }
    }

    /// Whether the first two arguments can change places, if both are tensors and any `alpha` is 1.
    pub fn is_commutative(&self) -> bool {
        matches!(self.0, Repr::Known(known) if known.row.commutative)
    }

    /// Whether the operator writes to its first argument, which PyTorch marks with a final underscore.
    pub fn is_in_place(&self) -> bool {
        let name = self.short_name();
        self.class() != OpClass::Python
            && name.ends_with('_')
            && (!name.ends_with("__") || name.starts_with("__i"))
    }
}

impl PartialEq for Op {
    fn eq(&self, other: &Op) -> bool {
        self.class() == other.class() && self.name() == other.name()
    }
}

impl Eq for Op {}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
