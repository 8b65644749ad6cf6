//! Writes the values of a fused computation as statements, each once in its scope.

use recanon_ir::Scalar;
use recanon_loops::Binary::{And, AtLeast, Greater, Less, Over, Unequal};
use recanon_loops::{Atom, Expression, Id, Index, Math, Ty};
use recanon_schedule::{Fused, Load};
use recanon_tape::Size;
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::decoded;
use super::writer::Writer;
use crate::kernel::{Expr, Function, Type, Variable};
use crate::program::Fault;

/// From so many divisions by one number on, it pays to invert it.
const SHARED_DIVISIONS: usize = 3;

fn zero(ty: Ty) -> Expr {
    Expr::Literal(ty.dtype(), Scalar::Int(0))
}

impl Writer<'_, '_> {
    /// The values that `roots` need and that have no name yet, operands first.
    fn pending(&self, roots: &[Id]) -> Vec<Id> {
        let (mut found, mut left) = (FxHashSet::default(), roots.to_vec());
        while let Some(id) = left.pop() {
            if !self.scope.values.contains_key(&id) && found.insert(id) {
                self.b.expression(id).for_each_operand(&mut |operand| left.push(operand));
            }
        }
        let mut found = Vec::from_iter(found);
        found.sort_unstable();
        found
    }

    /// Writes all the loads that `roots` need, as wide as they can be, so that they are in flight together.
    /// Then writes the checks that have come up since it was last called.
    pub(super) fn prepare(&mut self, roots: &[Id]) {
        let checks = std::mem::take(&mut self.b.checks);
        let mut pending = self.pending(&[roots, &checks].concat());
        let mut divisions = FxHashMap::<Id, usize>::default();
        for &id in pending.iter().filter(|&&id| self.parameters.is_cuda() && self.b.ty(id) == Ty::F32) {
            if let Expression::Binary(Over, [_, by]) = self.b.expression(id) {
                *divisions.entry(*by).or_default() += 1;
            }
        }
        self.shared_divisors
            .extend(divisions.into_iter().filter(|it| it.1 >= SHARED_DIVISIONS).map(|it| it.0));
        pending.retain(|&id| self.b.as_load(id).is_some());
        self.fetch(&pending);
        checks.into_iter().for_each(|check| _ = self.value(check));
    }

    /// Starts the loads that `roots` need and that wait for no reduction.
    pub(super) fn fetch_early(&mut self, roots: &[Id]) {
        let (mut late, mut loads) = (FxHashSet::default(), self.pending(roots));
        loads.retain(|&id| {
            let mut is_late = matches!(self.b.expression(id), Expression::Leaf(Fused::Reduced { .. }));
            self.b.expression(id).for_each_operand(&mut |operand| is_late |= late.contains(&operand));
            late.extend(is_late.then_some(id));
            !is_late && self.b.as_load(id).is_some()
        });
        self.fetch(&loads);
    }

    /// Writes what `roots` need that is the same in every turn of a loop over `variable`.
    pub(super) fn hoist(&mut self, roots: &[Id], (variable, run): (Variable, Size), do_results_vary: bool) {
        let mut varying = FxHashSet::default();
        for id in self.pending(roots) {
            let mut varies = match self.b.expression(id) {
                Expression::Position(index)
                | Expression::NotNegative(index)
                | Expression::Uniform(_, index)
                | Expression::Leaf(Fused::Load(Load { address: index, .. })) => index
                    .depends_on(|it| matches!(it, Atom::Variable { number, .. } if *number == variable.0)),
                Expression::Leaf(Fused::Reduced { .. }) => do_results_vary,
                _ => false,
            };
            self.b.expression(id).for_each_operand(&mut |operand| varies |= varying.contains(&operand));
            if varies {
                varying.insert(id);
                if self.b.as_load(id).is_some_and(|it| !varying.contains(&it.guard)) {
                    self.lift_guard(id, Index::variable(variable.0, run));
                }
            } else {
                self.value(id);
            }
        }
    }

    pub(super) fn value(&mut self, id: Id) -> Expr {
        if !self.scope.values.contains_key(&id) {
            for id in self.pending(&[id]) {
                let mut value = self.expression(id);
                if self.b.as_constant(id).is_none() {
                    value = self.define(self.b.ty(id).into(), value).into();
                }
                self.scope.values.insert(id, value);
            }
        }
        self.scope.values[&id].clone()
    }

    fn call(&mut self, function: Function, values: &[Id]) -> Expr {
        Expr::Call(function, values.iter().map(|&it| self.value(it)).collect())
    }

    /// Eager's devices disagree on the last bit of these, so a softmax need not pay for that of its quotients.
    fn is_exponential(&self, id: Id) -> bool {
        match *self.b.expression(id) {
            Expression::Round(_, exact) => self.is_exponential(exact),
            ref other => matches!(other, Expression::Math(Math::Exp, _)),
        }
    }

    fn expression(&mut self, id: Id) -> Expr {
        use Expression as E;
        let ty = self.b.ty(id);
        match self.b.expression(id).clone() {
            E::Constant(value) => self.parameters.constant(ty, value),
            E::Seed => self.parameters.seed(),
            E::Position(index) if index.range().0 >= 0 => self.index(&index),
            E::Position(index) => self.index(&index).cast(Type::SignedIndex),
            E::NotNegative(index) => self.index(&index).cast(Type::SignedIndex).with(AtLeast, zero(Ty::I32)),
            E::Cast(value) if ty == Ty::Bool => self.value(value).with(Unequal, zero(self.b.ty(value))),
            E::Cast(value) => self.value(value).cast(ty.into()),
            E::Round(dtype, value) if dtype.is_float() => self.call(Function::Round(dtype), &[value]),
            E::Round(dtype, value) => self.value(value).cast(Type::Number(dtype)),
            E::Bits(dtype, value) if self.b.as_load(value).is_some_and(|it| it.dtype == dtype) => {
                self.bits(value).1.cast(Type::element(dtype.size()))
            }
            E::Bits(dtype, value) => self.encoded(dtype, value).cast(Type::element(dtype.size())),
            E::OfBits(dtype, bits) => decoded(dtype, self.value(bits).cast(Type::element(dtype.size()))),
            E::Binary(Over, [value, by]) if self.shared_divisors.contains(&by) => {
                let inverted = self.call(Function::Invert, &[by]);
                let divide =
                    if self.is_exponential(value) { Function::DivideToAUnit } else { Function::Divide };
                divide.of([self.value(value), self.bind(Type::Divisor, inverted)])
            }
            E::Binary(operator, [a, b]) => self.value(a).with(operator, self.value(b)),
            E::Math(function, values) => self.call(Function::Math(function, ty), &values),
            E::Primitive(function, values) => {
                self.call(Function::Primitive(function, if ty == Ty::Bool { Ty::I32 } else { ty }), &values)
            }
            E::Select(three) => Expr::Select(Box::new(three.map(|value| self.value(value)))),
            E::Philox(values) => self.call(Function::Philox, &values),
            E::Uniform(words, which) => {
                let which =
                    which.as_constant().map_or_else(|| self.index(&which), |it| Expr::word(it.fixed()));
                Function::Uniform.of([self.value(words), which])
            }
            E::Wide(words) => self.call(Function::Wide, &[words]),
            E::Leaf(leaf) => self.leaf(id, leaf),
        }
    }

    fn leaf(&mut self, id: Id, leaf: Fused) -> Expr {
        match leaf {
            Fused::Local(number) => Variable(number).into(),
            Fused::Load(_) => self.load(id),
            // A result that is not known yet can be asked for only under a guard that never holds.
            Fused::Reduced { tensor, member, row } => {
                match self.results.get(&(tensor, member, row.constant.fixed())) {
                    Some(&result) => self.value(result),
                    None => zero(self.b.ty(id)),
                }
            }
            Fused::Checked { value, size, guard } => {
                let (value, last) = (self.value(value), self.parameters.constant(Ty::I64, (size - 1).into()));
                if self.b.as_truth(guard) != Some(false) {
                    let is_outside =
                        value.clone().cast(Type::U64).with(Greater, last.clone().cast(Type::U64));
                    let fails = self.value(guard).with(And, is_outside);
                    self.flag(Fault::Index, fails);
                }
                let lowered = value.clone().with(Greater, last.clone()).select(last, value.clone());
                value.with(Less, zero(Ty::I64)).select(zero(Ty::I64), lowered)
            }
            Fused::DividesByZero(fails) => {
                let fails = self.value(fails);
                self.flag(Fault::Division, fails.clone());
                fails
            }
        }
    }
}
