//! One step in computing an element.

use std::fmt::Debug;
use std::hash::Hash;

use recanon_ir::DType;
use recanon_tape::Number;

use super::operations::{Binary, Math, Primitive};
use crate::id::Id;
use crate::index::Index;

/// How values enter a computation. Loops read tensors; once they are fused, they load from memory.
pub trait Leaf: Clone + Debug + Eq + Hash {
    /// Calls `visit` on each value that it needs.
    fn for_each_operand(&self, visit: &mut dyn FnMut(Id));

    /// The dtype to which its value is known to be rounded.
    fn dtype(&self) -> Option<DType>;
}

/// An operation and its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expression<L> {
    /// A number.
    Constant(Number),
    /// The run's seed.
    Seed,
    /// An index as a value.
    Position(Index),
    /// Whether an index is at least 0.
    NotNegative(Index),
    /// A value in this expression's type.
    Cast(Id),
    /// What a narrower dtype holds of a value.
    Round(DType, Id),
    /// The bits that a value has in this dtype, as a `U64`.
    Bits(DType, Id),
    /// The value of this dtype that the lowest bits of a `U64` are.
    OfBits(DType, Id),
    /// Arithmetic or a comparison.
    Binary(Binary, [Id; 2]),
    /// A function of floats.
    Math(Math, Vec<Id>),
    /// A function that PyTorch defines.
    Primitive(Primitive, Vec<Id>),
    /// The second where the first holds, else the third.
    Select([Id; 3]),
    /// The random bits of a seed and a block's number.
    Philox([Id; 2]),
    /// One word of such a block, as a multiple of 2^-24 below 1.
    Uniform(Id, Index),
    /// The first 63 bits of such a block.
    Wide(Id),
    /// What comes from outside.
    Leaf(L),
}

impl<L: Leaf> Expression<L> {
    /// Calls `visit` on each value that it is computed from.
    pub fn for_each_operand(&self, visit: &mut dyn FnMut(Id)) {
        use Expression as E;
        let (values, index): (&[Id], _) = match self {
            E::Constant(_) | E::Seed => return,
            E::Leaf(leaf) => return leaf.for_each_operand(visit),
            E::Position(index) | E::NotNegative(index) => (&[], Some(index)),
            E::Uniform(one, index) => (&[*one], Some(index)),
            E::Cast(one) | E::Round(_, one) | E::Bits(_, one) | E::OfBits(_, one) | E::Wide(one) => {
                (&[*one], None)
            }
            E::Binary(_, two) | E::Philox(two) => (two, None),
            E::Math(_, all) | E::Primitive(_, all) => (all, None),
            E::Select(three) => (three, None),
        };
        values.iter().copied().for_each(&mut *visit);
        index.into_iter().for_each(|index| index.for_each_value(visit));
    }
}
