//! How one element of a tensor is computed, in terms of its axes, and how that is applied at an index.

use std::ops::DerefMut;

use recanon_ir::DType;
use recanon_tape::Size;

use crate::id::{Id, TensorId};
use crate::index::{Atom, Index};
use crate::scalar::{Binary, Expression, Leaf, Scalars, Ty};

/// What an index that comes from data may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bounds {
    /// From 0 to the size.
    Positive,
    /// Also negative, counted from the end.
    Wrapping,
    /// Anything: it is wrapped and clamped.
    Clamped,
}

/// What a body does besides arithmetic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Act {
    /// Gives the element of a tensor of this dtype at an index.
    Read(TensorId, DType, Vec<Index>),
    /// Makes an integer an index into a dimension of this size, for use as an [`Atom::Data`].
    Bound(Id, Size, Bounds),
    /// Fails the run if an integer is zero.
    CheckDivisor(Id),
}

/// An act, and the conditions on which it is done. Elsewhere its indices may be out of range, and its value is unused.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Guarded {
    /// What is done.
    pub act: Act,
    /// All must hold.
    pub conditions: Vec<Id>,
}

impl Leaf for Guarded {
    fn for_each_operand(&self, visit: &mut dyn FnMut(Id)) {
        self.conditions.iter().copied().for_each(&mut *visit);
        match &self.act {
            Act::Read(.., at) => at.iter().for_each(|index| index.for_each_value(visit)),
            Act::Bound(value, ..) | Act::CheckDivisor(value) => visit(*value),
        }
    }

    fn dtype(&self) -> Option<DType> {
        if let Act::Read(_, dtype, _) = self.act { Some(dtype) } else { None }
    }
}

/// What a body gives.
#[derive(Clone, Debug, Default)]
pub struct Element {
    /// One value, or a tuple for a combiner. A scatter gives its value, and whether it is written.
    pub values: Vec<Id>,
    /// Where a scatter writes.
    pub place: Vec<Index>,
}

impl From<Vec<Id>> for Element {
    fn from(values: Vec<Id>) -> Element {
        Element { values, place: Vec::new() }
    }
}

/// The computation of an element. Its variables are the axes that it runs over.
#[derive(Clone, Debug)]
pub struct Body {
    pub(crate) scalars: Scalars<Guarded>,
    pub(crate) element: Element,
    /// How many axes it has.
    pub(crate) rank: usize,
}

/// A computation that bodies can be made part of.
pub trait Host: DerefMut<Target = Scalars<Self::Leaf>> + Sized {
    /// How values enter it.
    type Leaf: Leaf;

    /// What `build` makes, which touches memory and finds faults only where all `conditions` hold.
    fn guarded<T>(&mut self, conditions: &[Id], build: impl FnOnce(&mut Self) -> T) -> T;

    /// As [`Act::Read`].
    fn read(&mut self, tensor: TensorId, dtype: DType, at: Vec<Index>) -> Id;

    /// As [`Act::Bound`].
    fn index(&mut self, value: Id, size: Size, bounds: Bounds) -> Index;

    /// As [`Act::CheckDivisor`].
    fn check_divisor(&mut self, divisor: Id);

    /// As [`Scalars::select`], which a host may know better than.
    fn choose(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        self.select(condition, then, otherwise)
    }
}

/// What stands in the host for the parts of a body so far.
struct Copies<'a> {
    at: &'a [Index],
    values: Vec<Id>,
    /// By the id of their [`Act::Bound`], in rising order.
    bound: Vec<(Id, Index)>,
}

impl Copies<'_> {
    fn index(&self, index: &Index) -> Index {
        let bound = |atom: &Atom| match atom {
            Atom::Data { value, .. } => self.bound[self.bound.partition_point(|it| it.0 < *value)].1.clone(),
            other => other.clone().into(),
        };
        index.replaced(self.at, &bound)
    }

    fn all(&self, ids: &[Id]) -> Vec<Id> {
        ids.iter().map(|id| self.values[id.0]).collect()
    }

    fn act(&mut self, host: &mut impl Host, id: Id, act: &Act) -> Id {
        match act {
            Act::Read(tensor, dtype, at) => {
                return host.read(*tensor, *dtype, at.iter().map(|index| self.index(index)).collect());
            }
            Act::Bound(value, size, bounds) => {
                self.bound.push((id, host.index(self.values[value.0], *size, *bounds)));
            }
            Act::CheckDivisor(divisor) => host.check_divisor(self.values[divisor.0]),
        }
        // Neither has a value that anything uses.
        host.truth(true)
    }

    fn arithmetic(&self, host: &mut impl Host, ty: Ty, expression: &Expression<Guarded>) -> Id {
        use Expression as E;
        let of = |id: &Id| self.values[id.0];
        match expression {
            E::Constant(value) => host.add(ty, E::Constant(*value)),
            E::Seed => host.add(ty, E::Seed),
            E::Position(index) => host.position(self.index(index).joined()),
            E::NotNegative(index) => host.not_negative(self.index(index)),
            E::Cast(value) => host.cast(of(value), ty),
            E::Round(dtype, value) => host.convert(of(value), *dtype),
            E::Bits(dtype, value) => host.bits(of(value), *dtype),
            E::OfBits(dtype, bits) => host.value_of_bits(of(bits), *dtype),
            E::Binary(Binary::And, [a, b]) if ty == Ty::Bool => host.and(of(a), of(b)),
            E::Binary(operator, [a, b]) => host.binary(*operator, of(a), of(b)),
            E::Math(function, values) => host.math(*function, &self.all(values)),
            E::Primitive(function, values) => host.primitive(*function, &self.all(values)),
            E::Select([condition, then, otherwise]) => host.choose(of(condition), of(then), of(otherwise)),
            E::Philox([seed, block]) => host.add(ty, E::Philox([of(seed), of(block)])),
            E::Uniform(words, which) => host.add(ty, E::Uniform(of(words), self.index(which))),
            E::Wide(words) => host.add(ty, E::Wide(of(words))),
            E::Leaf(_) => unreachable!("a leaf is an act"),
        }
    }
}

impl Body {
    /// The types of its values.
    pub fn tys(&self) -> Vec<Ty> {
        self.element.values.iter().map(|&value| self.scalars.ty(value)).collect()
    }

    /// Computes the element at `at` in `host`, simplified by what is known of `at` and of what it reads.
    pub fn apply(&self, host: &mut impl Host, at: &[Index]) -> Element {
        assert_eq!(at.len(), self.rank, "an index has an entry for each axis");
        let mut copies = Copies { at, values: Vec::new(), bound: Vec::new() };
        for (id, ty, expression) in self.scalars.iter() {
            let copy = match expression {
                Expression::Leaf(Guarded { act, conditions }) => {
                    host.guarded(&copies.all(conditions), |host| copies.act(host, id, act))
                }
                _ => copies.arithmetic(host, ty, expression),
            };
            copies.values.push(copy);
        }
        let place = self.element.place.iter().map(|index| copies.index(index)).collect();
        Element { values: copies.all(&self.element.values), place }
    }
}
