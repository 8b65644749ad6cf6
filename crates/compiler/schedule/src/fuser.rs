//! Applies bodies within bodies until it meets a stored tensor. This is where operators fuse.

use std::ops::{Deref, DerefMut};

use recanon_ir::{DType, Scalar};
use recanon_loops::Binary::{And, Less, Plus};
use recanon_loops::{Atom, Bounds, Expression, Host, Id, Index, Recipe, Scalars, Tensor, TensorId, Ty};
use recanon_tape::{Number, Size};
use rustc_hash::FxHashMap;

use crate::fused::{Fused, Load, cost};

/// A tensor up to this size is cheaper to read for nothing than to read under each of several guards.
const SMALL: i64 = 1 << 16;

/// One computation over many tensors.
pub struct Fuser<'a> {
    /// Those of the schedule's loops.
    pub tensors: &'a [Tensor],
    /// Once it is known that reductions are read only for their own row: which of a thread's rows that is.
    /// For a scan, which of its elements.
    pub own_lane: Option<i64>,
    /// Values that must be computed, whether or not anything uses them, since that may find a fault.
    pub checks: Vec<Id>,
    is_loaded: Box<dyn Fn(TensorId) -> bool + 'a>,
    scalars: Scalars<Fused>,
    /// Where it is false, indices may be out of range and values do not matter.
    guard: Id,
    known: FxHashMap<(TensorId, Vec<Index>, Id), Id>,
}

impl Deref for Fuser<'_> {
    type Target = Scalars<Fused>;

    fn deref(&self) -> &Self::Target {
        &self.scalars
    }
}

impl DerefMut for Fuser<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.scalars
    }
}

impl<'a> Fuser<'a> {
    pub(crate) fn new(tensors: &'a [Tensor], is_loaded: impl Fn(TensorId) -> bool + 'a) -> Fuser<'a> {
        let mut scalars = Scalars::default();
        Fuser {
            tensors,
            is_loaded: Box::new(is_loaded),
            own_lane: None,
            guard: scalars.truth(true),
            scalars,
            known: FxHashMap::default(),
            checks: Vec::new(),
        }
    }

    pub(crate) fn loads(&self) -> impl Iterator<Item = (TensorId, &Index)> {
        self.leaves()
            .filter_map(|leaf| if let Fused::Load(it) = leaf { Some((it.tensor, &it.address)) } else { None })
    }

    pub(crate) fn cost(&self) -> i64 {
        cost(&self.scalars)
    }

    /// The load that `value` is, if it is one.
    pub fn as_load(&self, value: Id) -> Option<&Load> {
        if let Expression::Leaf(Fused::Load(load)) = self.expression(value) { Some(load) } else { None }
    }

    fn implies(&self, guard: Id, condition: Id) -> bool {
        guard == condition
            || matches!(self.expression(guard), Expression::Binary(And, both) if both[1] == condition || self.implies(both[0], condition))
    }
}

impl Host for Fuser<'_> {
    type Leaf = Fused;

    fn guarded<T>(&mut self, conditions: &[Id], build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.guard;
        self.guard = conditions.iter().fold(outer, |guard, &condition| self.and(guard, condition));
        let built = build(self);
        self.guard = outer;
        built
    }

    fn read(&mut self, tensor: TensorId, dtype: DType, at: Vec<Index>) -> Id {
        let Tensor { layout, recipe, .. } = &self.tensors[tensor];
        let is_safe = || at.iter().zip(&layout.shape).all(|(index, &size)| index.is_within(size));
        let is_guarded = self.as_truth(self.guard).is_none();
        let guard =
            if is_guarded && layout.count() <= SMALL && is_safe() { self.truth(true) } else { self.guard };
        let (key, ty) = ((tensor, at, guard), Ty::of(dtype));
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        let (at, outer) = (&key.1, std::mem::replace(&mut self.guard, guard));
        let value = match recipe {
            _ if self.as_truth(guard) == Some(false) => self.constant(ty, Scalar::Int(0)),
            Recipe::Map(body) | Recipe::Joined(body, _) if !(self.is_loaded)(tensor) => {
                let value = body.apply(self, at).values[0];
                self.convert(value, dtype)
            }
            Recipe::Reduce(reduction) if !(self.is_loaded)(tensor) => {
                let row =
                    self.own_lane.map_or_else(|| reduction.extent.kept().address(&at[2..]), Index::from);
                self.leaf(ty, Fused::Reduced { tensor, member: at[0].constant.fixed(), row })
            }
            Recipe::Scan(_) if !(self.is_loaded)(tensor) => {
                let row = self.own_lane.map_or_else(|| layout.unstacked().address(&at[1..]), Index::from);
                self.leaf(ty, Fused::Reduced { tensor, member: at[0].constant.fixed(), row })
            }
            _ => self.leaf(ty, Fused::Load(Load { tensor, dtype, address: layout.address(at), guard })),
        };
        self.guard = outer;
        self.known.insert(key, value);
        value
    }

    fn index(&mut self, value: Id, size: Size, bounds: Bounds) -> Index {
        let mut value = self.cast(value, Ty::I64);
        let known = match self.expression(value) {
            Expression::Position(index) => Some(index.clone()),
            _ => self.as_constant(value).and_then(Number::as_i64).map(Index::from),
        };
        if let Some(index) = known.filter(|index| index.is_within(size)) {
            return index;
        }
        if bounds != Bounds::Positive {
            let (is_negative, wrapped) =
                (self.with_number(Less, value, 0.0), self.with_number(Plus, value, size.real()));
            value = self.select(is_negative, wrapped, value);
        }
        let guard = if bounds == Bounds::Clamped { self.truth(false) } else { self.guard };
        let value = self.leaf(Ty::I64, Fused::Checked { value, size, guard });
        if self.as_truth(guard) != Some(false) {
            self.checks.push(value);
        }
        Atom::Data { value, size }.into()
    }

    fn check_divisor(&mut self, divisor: Id) {
        let (guard, is_zero) = (self.guard, self.not(divisor));
        let fails = self.and(guard, is_zero);
        if self.as_truth(fails) != Some(false) {
            let check = self.leaf(Ty::Bool, Fused::DividesByZero(fails));
            self.checks.push(check);
        }
    }

    /// A load gives zero by itself where its guard is false.
    fn choose(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        let is_zero = self.as_constant(otherwise).is_some_and(|it| it.as_f64().is(|it| it.to_bits() == 0));
        match self.as_load(then) {
            Some(load) if is_zero && self.implies(load.guard, condition) => then,
            _ => self.select(condition, then, otherwise),
        }
    }
}
