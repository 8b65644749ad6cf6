mod schema;
mod table;

use std::fmt;
use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use crate::infer::rules::Rule;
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
    /// Returns nothing, and is called for its effect, such as an assertion.
    Effect,
    /// Picks one of several results: `value[i]`.
    GetItem,
    /// Python arithmetic on symbolic numbers: `operator.mul`, `math.ceil`, `torch.sym_max`.
    Python,
    /// In the operator table, and none of the above.
    Other,
    /// Under `torch.ops`, but without a schema that recanon knows: a custom operator, say.
    Unknown,
}

/// How much of its first argument an operator hands on without computing anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Passage {
    /// Every element: a cast, a copy or a change of shape.
    Whole,
    /// Perhaps not all: a slice, or one of several results.
    Part,
}

/// How an operator touches memory, for counting bytes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    /// Reads nothing, and shows the memory of its first argument.
    View,
    /// As `View` if the strides allow it, else as `Elementwise`.
    ViewOrCopy,
    /// Looks only at sizes and strides.
    Sizes,
    /// Reads one element of each operand for each of its result.
    Elementwise,
    /// As `Elementwise`, but reads nothing of its first argument.
    Overwrite,
    /// As `Elementwise`, but a mask says which operand counts.
    Select,
    /// Each element of its operand goes into one of its result.
    Reduce,
    /// Each element of its result is one of an operand, and all of those are used.
    Concatenate,
    /// As `Concatenate`, but it may leave elements out.
    Assemble,
    /// Its whole result takes all of its operands.
    Whole,
    /// Reads as much of its first argument as it returns.
    Gather,
    /// Its first argument, with other values where indices say.
    Scatter,
    /// Its first argument, with `src` in place of one view of it.
    Replace,
    /// Reads the windows of its operand, which may have gaps between them.
    Pool,
    /// May read all of every operand, or may not.
    Other,
}

struct Known {
    name: &'static str,
    row: usize,
    class: OpClass,
    signature: &'static str,
    slots: OnceLock<Vec<Slot>>,
    rule: Option<Rule>,
    commutative: bool,
    passage: Option<Passage>,
    access: Access,
    is_in_place: bool,
}

/// Every functional and in-place operator of `aten` and `prims`; `generate_schemas.py` writes the file.
static KNOWN: LazyLock<FxHashMap<&'static str, Known>> = LazyLock::new(|| {
    let rules = table::RULES.iter().flat_map(|(rule, names)| names.iter().map(move |name| (*name, *rule)));
    let rules: FxHashMap<_, _> = rules.collect();
    let passages = [(table::PASSES_WHOLE, Passage::Whole), (table::PASSES_PART, Passage::Part)];
    let passages =
        passages.iter().flat_map(|(names, passage)| names.iter().map(move |name| (*name, *passage)));
    let passages: FxHashMap<_, _> = passages.collect();
    let accesses =
        table::ACCESSES.iter().flat_map(|(access, names)| names.iter().map(move |name| (*name, *access)));
    let accesses: FxHashMap<_, _> = accesses.collect();
    let read = |(row, line): (usize, &'static str)| {
        let mut fields = line.split('\t');
        let name = fields.next()?;
        let class = match fields.next()? {
            "pointwise" => OpClass::Pointwise,
            "reduction" => OpClass::Reduction,
            "view" => OpClass::View,
            "effect" => OpClass::Effect,
            _ => OpClass::Other,
        };
        let (rule, commutative) = (rules.get(name).copied(), table::COMMUTATIVE.contains(&name));
        let signature = fields.next().unwrap_or_default();
        let passage = passages.get(name).copied();
        let is_in_place = signature.split(';').next().is_some_and(|first| first.contains('!'))
            && name.split('.').nth(1).is_some_and(|short| short.ends_with('_'));
        let functional = name.split('.').nth(1).map(|short| short.strip_suffix('_').unwrap_or(short));
        let access = functional.and_then(|short| accesses.get(short).copied()).unwrap_or(match class {
            OpClass::View => Access::View,
            OpClass::Reduction => Access::Reduce,
            _ if class == OpClass::Pointwise || passage == Some(Passage::Whole) => Access::Elementwise,
            _ => Access::Other,
        });
        Some((
            name,
            Known {
                name,
                row,
                class,
                signature,
                slots: OnceLock::new(),
                rule,
                commutative,
                passage,
                access,
                is_in_place,
            },
        ))
    };
    include_str!("schemas.tsv").lines().enumerate().filter_map(read).collect()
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

    /// Every operator in the table, in no particular order.
    pub fn all_known() -> impl Iterator<Item = Op> {
        KNOWN.values().map(|known| Op(Repr::Known(known)))
    }

    /// A small number that no other operator in the table has. It differs between releases: do not store it.
    #[inline]
    pub fn table_row(&self) -> Option<usize> {
        match self.0 {
            Repr::Known(known) => Some(known.row),
            _ => None,
        }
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

    /// Whether it takes graphs or other operators as arguments, as `torch.cond` does.
    pub fn is_higher_order(&self) -> bool {
        matches!(&self.0, Repr::Unknown(name) if name.starts_with("higher_order."))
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
            Repr::Known(known) => Some(known.slots.get_or_init(|| schema::slots(known.signature))),
            _ => None,
        }
    }

    /// Whether inference can tell what the operator returns.
    pub(crate) fn has_rule(&self) -> bool {
        self.rule().is_some() || matches!(self.class(), OpClass::GetItem | OpClass::Python)
    }

    pub(crate) fn rule(&self) -> Option<Rule> {
        match self.0 {
            Repr::Known(known) => known.rule,
            _ => None,
        }
    }

    pub(crate) fn access(&self) -> Access {
        match self.0 {
            Repr::Known(known) => known.access,
            Repr::GetItem => Access::View,
            _ => Access::Other,
        }
    }

    /// Whether it changes the elements of its first argument, and returns that.
    pub(crate) fn is_in_place(&self) -> bool {
        matches!(self.0, Repr::Known(known) if known.is_in_place && known.access != Access::View)
    }

    /// Whether the first two arguments can change places, if both are tensors and any `alpha` is 1.
    pub fn is_commutative(&self) -> bool {
        matches!(self.0, Repr::Known(known) if known.commutative)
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
