use std::fmt;

use super::definition::{Access, Definition, Passage};
use super::frozen::Frozen;
use super::operator::{Copying, Operator};
use super::schema::{OpClass, Slot};
use super::shape_rule::ShapeRule;
use super::table::{self, OVERLOADS, Overload};

/// What a node calls.
#[derive(Clone)]
pub struct Op(Repr);

#[derive(Clone)]
enum Repr {
    Known(&'static Overload),
    GetItem,
    Python(Box<str>),
    Unknown(Box<str>),
}

impl Op {
    /// `value[i]`, named `getitem`.
    pub const GET_ITEM: Op = Op(Repr::GetItem);

    /// The operator `torch.ops.<name>`, such as `aten.add.Tensor`. It need not be in the table.
    pub fn torch(name: &str) -> Op {
        Op(OVERLOADS.get(name).map_or_else(|| Repr::Unknown(name.into()), Repr::Known))
    }

    /// A Python function of numbers, by its dotted name, such as `operator.mul`.
    pub fn python(name: &str) -> Op {
        Op(Repr::Python(name.into()))
    }

    /// The first overload that the definition of `operator` lists.
    pub fn of(operator: impl Into<Operator>) -> Op {
        Op::torch(operator.into().definition().overloads[0])
    }

    /// The overloads that the definition of `operator` lists.
    pub fn overloads_of(operator: impl Into<Operator>) -> impl Iterator<Item = Op> {
        operator.into().definition().overloads.iter().map(|name| Op::torch(name))
    }

    /// The operator as it would be if `line` were added to `schemas.tsv`, for tests of what that changes.
    #[doc(hidden)]
    pub fn with_added_schema(line: &'static str) -> Op {
        Op(Repr::Known(Box::leak(Box::new(Overload::read(OVERLOADS.len(), line)))))
    }

    /// Every operator in the table, in no particular order.
    pub fn all_known() -> impl Iterator<Item = Op> {
        OVERLOADS.values().map(|known| Op(Repr::Known(known)))
    }

    #[inline]
    fn known(&self) -> Option<&'static Overload> {
        if let Repr::Known(known) = self.0 { Some(known) } else { None }
    }

    /// A small number that no other operator in the table has. It differs between releases: do not store it.
    #[inline]
    pub fn table_row(&self) -> Option<usize> {
        self.known().map(|known| known.row)
    }

    /// The full name, without `torch.ops.`.
    pub fn name(&self) -> &str {
        match &self.0 {
            Repr::Known(known) => known.name,
            Repr::GetItem => "getitem",
            Repr::Python(name) | Repr::Unknown(name) => name,
        }
    }

    /// The name without namespace and overload: `add` for `aten.add.Tensor`.
    pub fn short_name(&self) -> &str {
        self.name().split('.').nth(1).unwrap_or(self.name())
    }

    /// The operator that this is an overload of, be it one without a [shape rule](Op::has_shape_rule).
    #[inline]
    pub fn operator(&self) -> Option<Operator> {
        match &self.0 {
            Repr::Known(known) => known.operator,
            Repr::Unknown(name) => table::operator_named(name),
            Repr::GetItem | Repr::Python(_) => None,
        }
    }

    /// As [`Op::operator`], but an in-place form counts as what it computes: `add` for `add_`.
    pub fn out_of_place(&self) -> Option<Operator> {
        match &self.0 {
            Repr::Known(known) => known.out_of_place,
            Repr::Unknown(name) => table::operator_behind(name).or_else(|| self.operator()),
            Repr::GetItem | Repr::Python(_) => None,
        }
    }

    /// Whether this is an overload of `operator`.
    pub fn is(&self, operator: impl Into<Operator>) -> bool {
        self.operator() == Some(operator.into())
    }

    /// The definition of its [operator](Op::operator).
    pub fn definition(&self) -> Option<&'static Definition> {
        self.operator().map(Operator::definition)
    }

    /// What the hashes of stored programs may know of it.
    #[inline]
    pub fn frozen(&self) -> Frozen {
        let marks = self.known().map(|known| known.marks).unwrap_or_default();
        let is_later = self.known().is_some() && !marks.schema;
        Frozen {
            class: if is_later { OpClass::Unknown } else { self.class() },
            slots: self.slots().filter(|_| !is_later),
            commutes: marks.commutes,
            has_later_layout: self.has_shape_rule() && !marks.layout,
            has_later_spelling: self.has_shape_rule() && !marks.spelling,
            is_transparent: marks.transparent || matches!(self.0, Repr::GetItem),
        }
    }

    /// Whether it takes graphs or other operators as arguments, as `torch.cond` does.
    pub fn is_higher_order(&self) -> bool {
        matches!(&self.0, Repr::Unknown(name) if name.starts_with("higher_order."))
    }

    /// Whether it is named as an overload of `aten` or `prims` is, whether it has a schema or not.
    pub fn is_core_overload(&self) -> bool {
        matches!(self.name().split('.').collect::<Vec<_>>()[..], ["aten" | "prims", _, _])
    }

    /// Whether it draws random values or seeds. Most such operators have no definition, so this goes by their names.
    pub fn draws(&self) -> bool {
        #[rustfmt::skip]
        const STARTS: [&str; 15] = [
            "inductor_rand", "inductor_seed", "rand", "bernoulli", "native_dropout", "dropout", "normal", "uniform",
            "multinomial", "exponential", "poisson", "geometric", "cauchy", "log_normal", "rrelu",
        ];
        STARTS.iter().any(|start| self.short_name().starts_with(start))
    }

    /// Whether it may exist only once Inductor is imported.
    pub fn needs_inductor(&self) -> bool {
        let Some(name) = self.name().strip_prefix("prims.") else { return false };
        let starts = ["inductor_", "_low_memory_", "_unsafe_index_put_", "fma.", "prepare_softmax_online."];
        self.class() == OpClass::Unknown || starts.iter().any(|start| name.starts_with(start))
    }

    /// Whether it exchanges tensors between processes.
    pub fn is_collective(&self) -> bool {
        matches!(self.name().split('.').next(), Some("_c10d_functional" | "_c10d_functional_autograd"))
    }

    /// Whether it works on sizes and other Python numbers, and gives no tensor. Hashes depend on the answer, so it
    /// goes by PyTorch's naming and not by what is defined here.
    pub fn is_on_numbers(&self) -> bool {
        self.class() == OpClass::Python || self.short_name().starts_with("sym_")
    }

    /// Whether it is named as the in-place form of an operator is, whether it has a schema or not.
    pub fn is_named_in_place(&self) -> bool {
        self.short_name().ends_with('_') && !self.short_name().ends_with("__")
    }

    /// For a pointwise operator on lists of tensors, the one that it applies to each. Their slots agree by position.
    pub fn on_each_tensor(&self) -> Option<Op> {
        let name = self.name().strip_prefix("aten._foreach_")?.split('.').next()?.trim_end_matches('_');
        let overloads = ["Tensor_Tensor", "Tensor", "default"].into_iter();
        let mut ops = overloads.map(|overload| Op::torch(&format!("aten.{name}.{overload}")));
        ops.find(|op| op.class() == OpClass::Pointwise || *op == Op::of(Copying::Copy))
    }

    /// The broad kind of the operator.
    #[inline]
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
        self.known().map(Overload::slots)
    }

    /// Whether its definition gives this overload a shape rule.
    pub fn has_shape_rule(&self) -> bool {
        self.shape_rule().is_some()
    }

    pub(crate) fn shape_rule(&self) -> Option<ShapeRule> {
        self.known()?.shape_rule
    }

    pub(crate) fn access(&self) -> Access {
        match self.0 {
            Repr::Known(known) => known.access,
            Repr::GetItem => Access::View,
            _ => Access::Other,
        }
    }

    /// Whether it changes the elements of its first argument, and returns that.
    pub fn is_in_place(&self) -> bool {
        self.known().is_some_and(|known| known.is_in_place)
    }

    /// Whether its result depends on the strides of its first argument, as that of `as_strided` does.
    pub fn reads_storage(&self) -> bool {
        self.out_of_place().is_some_and(|operator| operator.definition().reads_storage)
    }

    /// Whether the first two arguments can change places, if both are tensors and any `alpha` is 1.
    pub fn is_commutative(&self) -> bool {
        self.known().is_some_and(|known| known.commutes)
    }

    /// What the operator hands on of its first argument, if that is all that it does.
    #[inline]
    pub fn passage(&self) -> Option<Passage> {
        match self.0 {
            Repr::Known(known) => known.passage,
            Repr::GetItem => Some(Passage::Part),
            _ => None,
        }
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
